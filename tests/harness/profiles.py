"""Users whose profiles change what a statement does or answers. Their passwords are empty."""


def user_xml(name, fixed=(), **settings):
    """For Cluster's `users`. The user may not change the settings named in `fixed`."""
    values = "".join(f"<{key}>{value}</{key}>" for key, value in settings.items())
    constraints = "".join(f"<{key}><readonly/></{key}>" for key in fixed)
    return (
        f"<profiles><{name}>{values}<constraints>{constraints}</constraints></{name}></profiles>"
        f"<users><{name}><password/><networks><ip>127.0.0.0/8</ip></networks>"
        f"<profile>{name}</profile></{name}></users>"
    )


def merged(*users):
    """One `profiles` and one `users` element, from several of user_xml()'s."""
    parts = [user.split("</profiles><users>") for user in users]
    profiles = "".join(profile.removeprefix("<profiles>") for profile, _ in parts)
    accounts = "".join(account.removesuffix("</users>") for _, account in parts)
    return f"<profiles>{profiles}</profiles><users>{accounts}</users>"


# None of these changes which rows a plain INSERT stores.
HOSTILE = {
    "hasty": {
        "async_insert": 1,
        "wait_for_async_insert": 0,
        "send_progress_in_http_headers": 1,
        "http_headers_progress_interval_ms": 0,
        "deduplicate_insert": "disable",
        "insert_deduplicate": 0,
        "replace_running_query": 1,
        "alter_partition_verbose_result": 1,
    },
    "stale": {
        "use_query_cache": 1,
        "query_cache_ttl": 3600,
        "query_cache_system_table_handling": "save",
        "query_cache_nondeterministic_function_handling": "save",
        "insert_deduplication_token": "always the same",
        "data_type_default_nullable": 1,
        "ignore_drop_queries_probability": 1,
    },
    "curt": {
        "limit": 2,
        "offset": 1,
        "extremes": 1,
        "max_result_rows": 3,
        "result_overflow_mode": "break",
        "max_block_size": 100,
        "output_format_tsv_crlf_end_of_line": 1,
        "empty_result_for_aggregation_by_empty_set": 1,
    },
}
HOSTILE_USERS = [user_xml(name, **settings) for name, settings in HOSTILE.items()]

# This user's statements give up on Keeper at once, as anyone's do after a long outage.
IMPATIENT = user_xml("impatient", fixed=["insert_keeper_max_retries"], insert_keeper_max_retries=1)
