// Runs a job over input that keeps arriving. Each checkpoint is one commit, which holds the
// source's positions, and the next is not read until it is done.
#pragma once

#include "job/events.h"
#include "model/job.h"
#include "run/metrics.h"

namespace partload::run {

// Whether the job is RunStream's: it follows its input, or reads Kafka.
bool IsStream(const Job& job);

// Ends after a last checkpoint at SIGINT or SIGTERM, or at the end of standard input. Without
// job.stream.follow there is one checkpoint, of all that the topics hold.
job::Summary RunStream(const Job& job, job::Observer& observer, Metrics& metrics);

}  // namespace partload::run
