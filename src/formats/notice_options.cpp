#include "formats/notice_options.h"

namespace nodemark {
namespace {

using enum NoticeOption::Scope;

// clang-format off
constexpr NoticeOption kOptions[] = {
    {"", "--cloud", "CLOUD", kAgent,
     "Ask this cloud's metadata service for notices: aws, gce, azure or auto"},
    {"INSTANCE_METADATA_URL", "--metadata-url", "URL", kGeneral,
     "The metadata service, in place of the cloud's own address"},
    {"", "--maintenance-lead", "DURATION", kBoth, "How long before maintenance to act (15m)"},
    {"", "--scale-in-deadline", "DURATION", kBoth,
     "End a scale-in's drain after this long, past any budget (none)"},
    {"", "--notice-delay", "DURATION", kBoth,
     "A pause between closing a node and evicting, for load balancers (0s)"},
    {"", "--max-notice-nodes", "COUNT", kBoth,
     "How many nodes, or what percentage, notices that are not urgent may disrupt (10%, at least 3)"},
    {"", "--rebalance-expiry", "DURATION", kBoth, "How long a Rebalance notice lasts (1h)"},
    {"", "--gce-preemption-notice", "DURATION", kAgent,
     "The preemption notice duration that the VM was created with (0s)"},
    {"", "--azure-acknowledge", "", kAgent,
     "Let Azure go ahead early once the node is drained (true)"},

    {"TAINT_EFFECT", "--taint-effect", "EFFECT", kBoth,
     "NoSchedule, PreferNoSchedule or NoExecute; also turns the taint on"},
    {"TAINT_NODE", "--taint-node", "", kBoth, "Add the taint of the notice's kind"},
    {"CORDON_ONLY", "--cordon-only", "", kBoth, "Cordon where the default is to drain"},
    {"EXCLUDE_FROM_LOAD_BALANCERS", "--exclude-from-load-balancers", "", kBoth,
     "Take a node that is drained out of load balancers"},
    {"DELETE_LOCAL_DATA", "--delete-local-data", "", kBoth,
     "Evict pods that have an emptyDir or no owner (true)"},
    {"POD_TERMINATION_GRACE_PERIOD", "--pod-termination-grace-period", "SECONDS", kBoth,
     "Given to each pod; negative for the pod's own (-1)"},
    {"GRACE_PERIOD", "--grace-period", "SECONDS", kBoth, "Old name of the pod grace period"},
    {"NODE_TERMINATION_GRACE_PERIOD", "--node-termination-grace-period", "SECONDS", kBoth,
     "Report a drain as failed after this long, and go on with it"},
    {"DRY_RUN", "--dry-run", "", kGeneral, "Log what would be done; change and consume nothing"},

    {"ENABLE_SPOT_INTERRUPTION_DRAINING", "--enable-spot-interruption-draining", "", kAgent,
     "Act on Preemption (true)"},
    {"ENABLE_SCHEDULED_EVENT_DRAINING", "--enable-scheduled-event-draining", "", kAgent,
     "Act on Maintenance (true)"},
    {"ENABLE_ASG_LIFECYCLE_DRAINING", "--enable-asg-lifecycle-draining", "", kAgent,
     "Act on ScaleIn (true)"},
    {"ENABLE_REBALANCE_MONITORING", "--enable-rebalance-monitoring", "", kAgent,
     "Cordon on Rebalance"},
    {"ENABLE_REBALANCE_DRAINING", "--enable-rebalance-draining", "", kAgent, "Drain on Rebalance"},

    {"QUEUE_URL", "--queue-url", "URL", kController, "The SQS queue to take notices from"},
    {"ENABLE_SQS_TERMINATION_DRAINING", "--enable-sqs-termination-draining", "", kController,
     "Use NTH's queue defaults: check the managed tag, and drain on Rebalance"},
    {"AWS_REGION", "--aws-region", "REGION", kGeneral, "The region; default: that of the queue's URL"},
    {"AWS_ENDPOINT", "--aws-endpoint", "URL", kGeneral, "One endpoint for every AWS service"},
    {"CHECK_TAG_BEFORE_DRAINING", "--check-tag-before-draining", "", kController,
     "Act only on instances that carry the managed tag"},
    {"CHECK_ASG_TAG_BEFORE_DRAINING", "--check-asg-tag-before-draining", "", kController,
     "Old name of the tag check"},
    {"MANAGED_TAG", "--managed-tag", "KEY", kController,
     "The tag's key (aws-node-termination-handler/managed); also turns the check on"},
    {"MANAGED_ASG_TAG", "--managed-asg-tag", "KEY", kController, "Old name of the tag's key"},
    {"DELETE_SQS_MSG_IF_NODE_NOT_FOUND", "--delete-sqs-msg-if-node-not-found", "", kController,
     "Complete the termination hook of an instance that is no node"},
    {"SQS_MSG_VISIBILITY_TIMEOUT_SEC", "--sqs-msg-visibility-timeout-sec", "SECONDS", kController,
     "How long a received message stays hidden (20)"},
    {"COMPLETE_LIFECYCLE_ACTION_DELAY_SECONDS", "--complete-lifecycle-action-delay-seconds",
     "SECONDS", kController, "A pause before a termination hook is completed"},
    {"HEARTBEAT_INTERVAL", "--heartbeat-interval", "SECONDS", kController,
     "Between the heartbeats of a hook (a third of its timeout)"},
    {"HEARTBEAT_UNTIL", "--heartbeat-until", "SECONDS", kController,
     "When heartbeats end, and the hook's own timeout is left to run (172800)"},

    // The controller's --webhook-url is the admission webhook's.
    {"WEBHOOK_URL", "--notice-webhook-url", "URL", kBoth, "POST each notice there"},
    {"WEBHOOK_PROXY", "--webhook-proxy", "URL", kBoth, "The proxy for that POST"},
    {"WEBHOOK_HEADERS", "--webhook-headers", "JSON", kBoth, "Its headers, as an object of strings"},
    {"WEBHOOK_TEMPLATE", "--webhook-template", "TEXT", kBoth,
     "Its body, as a Go template"},
    {"WEBHOOK_TEMPLATE_FILE", "--webhook-template-file", "FILE", kBoth, "Its body, from a file"},

    {"ENABLE_PROMETHEUS_SERVER", "--enable-prometheus-server", "", kBoth,
     "Also serve /metrics on NTH's port"},
    {"PROMETHEUS_SERVER_PORT", "--prometheus-server-port", "PORT", kBoth, "That port (9092)"},
    {"ENABLE_PROBES_SERVER", "--enable-probes-server", "", kBoth,
     "Also serve a liveness probe on NTH's port"},
    {"PROBES_SERVER_PORT", "--probes-server-port", "PORT", kBoth, "That port (8080)"},
    {"PROBES_SERVER_ENDPOINT", "--probes-server-endpoint", "PATH", kBoth, "Its path (/healthz)"},
    {"EMIT_KUBERNETES_EVENTS", "--emit-kubernetes-events", "", kBoth,
     "Record an Event for each step of a notice (true)"},
    {"KUBERNETES_EVENTS_EXTRA_ANNOTATIONS", "--kubernetes-events-extra-annotations", "K=V,...",
     kBoth, "Annotations for those Events"},
    {"JSON_LOGGING", "--json-logging", "", kGeneral, "As --log-format json, or text if false"},
    {"LOG_LEVEL", "--log-level", "LEVEL", kGeneral, "debug, info, warning or error (info)"},

    {"ENABLE_OUT_OF_SERVICE_TAINT", "--enable-out-of-service-taint", "", kBoth,
     "on a machine that still runs, that taint can corrupt volumes", "false"},
    {"IGNORE_DAEMON_SETS", "--ignore-daemon-sets", "", kBoth,
     "DaemonSet pods never fail a drain; to stop them, use TAINT_EFFECT=NoExecute", "true"},
    {"USE_APISERVER_CACHE", "--use-apiserver-cache", "", kBoth,
     "pods are listed afresh before a drain", "false"},
    {"USE_PROVIDER_ID", "--use-provider-id", "", kBoth,
     "nodes are always found by providerID", "any"},
    {"WORKERS", "--workers", "COUNT", kBoth, "every notice is acted on at once", "10"},
    {"KUBE_API_QPS", "--kube-api-qps", "RATE", kBoth, "the API server sets the pace", "5"},
    {"KUBE_API_BURST", "--kube-api-burst", "COUNT", kBoth, "the API server sets the pace", "10"},
    {"METADATA_TRIES", "--metadata-tries", "COUNT", kBoth, "polling never gives up", "3"},
    {"UPTIME_FROM_FILE", "--uptime-from-file", "FILE", kBoth,
     "a reboot shows in the Node's bootID", "/proc/uptime"},
    {"LOG_FORMAT_VERSION", "--log-format-version", "NUMBER", kBoth,
     "log lines have nodemark's fields", "1"},
};
// clang-format on

}  // namespace

std::span<const NoticeOption> notice_options() { return kOptions; }

}  // namespace nodemark
