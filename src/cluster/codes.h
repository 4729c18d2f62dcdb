// The ClickHouse error codes that partload acts on.
#pragma once

namespace partload::cluster {

constexpr int kUnknownFunction = 46;
constexpr int kUnknownIdentifier = 47;
constexpr int kUnknownTable = 60;
constexpr int kSyntaxError = 62;
constexpr int kUnknownDatabase = 81;
constexpr int kUnknownSetting = 115;
constexpr int kTimeoutExceeded = 159;
constexpr int kReadOnlyUser = 164;
constexpr int kUnknownUser = 192;
constexpr int kWrongPassword = 193;
constexpr int kRequiredPassword = 194;
constexpr int kAddressNotAllowed = 195;
constexpr int kQuotaExceeded = 201;
constexpr int kTooManyQueries = 202;
constexpr int kSocketTimeout = 209;
constexpr int kNetworkError = 210;
constexpr int kQueryIdInUse = 216;
constexpr int kNoKeeper = 225;
constexpr int kAborted = 236;
constexpr int kMemoryLimitExceeded = 241;
constexpr int kTableIsReadOnly = 242;
constexpr int kNotEnoughSpace = 243;
constexpr int kUnexpectedKeeperError = 244;
constexpr int kTooManyParts = 252;
constexpr int kAllConnectionsFailed = 279;
constexpr int kUnknownStatusOfInsert = 319;
constexpr int kQueryWasCancelled = 394;
constexpr int kSettingConstraintViolation = 452;
constexpr int kLockTimeout = 473;
constexpr int kUnacceptableUrl = 491;
constexpr int kAccessDenied = 497;
constexpr int kAuthenticationFailed = 516;
constexpr int kNotInitialized = 667;
constexpr int kKeeperException = 999;

}  // namespace partload::cluster
