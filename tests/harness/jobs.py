"""Writes job files."""


def sink_of(db, options="", plugin="Clickhouse", table="t"):
    login = "node_free_password = true" if plugin == "ClickhouseFile" else ""
    return f"""{plugin} {{ host = "{db.cluster.host}", database = {db}, table = {table}
  username = default, password = "", {login}
  {options} }}"""


def run_job(partload, source, sink, transform="", flags=(), **options):
    """`partload run --json` on a file of these plugins, with the options of Partload.run()."""
    text = f"source {{ {source} }}\ntransform {{ {transform} }}\nsink {{ {sink} }}"
    (partload.folder / "job.conf").write_text(text)
    words = ["run", "--json", "-c", "job.conf", "--copy-method=local", *flags]
    return partload.run(*words, **options)


def local_file(partload, text, file_format, fields, more=""):
    (partload.folder / "in").mkdir(exist_ok=True)
    (partload.folder / "in/rows").write_text(text)
    return f"""LocalFile {{ path = in, file_format_type = {file_format}
      schema {{ fields {{ {fields} }} }}
      {more} }}"""
