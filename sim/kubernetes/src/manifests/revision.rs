//! Tells templates apart as the API server would, to which a default is the same as nothing.

use churnsim_engine::Digest;
use churnsim_scenario::{Node, Value};

/// The values that the API server fills in. An empty one stands for any.
const DEFAULTS: [(&str, &str); 21] = [
    ("apiVersion", "v1"),
    ("creationTimestamp", ""),
    ("defaultMode", "420"),
    ("dnsPolicy", "ClusterFirst"),
    ("failureThreshold", "3"),
    ("hostNetwork", "false"),
    ("imagePullPolicy", "IfNotPresent"),
    ("kind", "PersistentVolumeClaim"),
    ("periodSeconds", "10"),
    ("phase", ""),
    ("protocol", "TCP"),
    ("readOnly", "false"),
    ("restartPolicy", "Always"),
    ("schedulerName", "default-scheduler"),
    ("scheme", "HTTP"),
    ("serviceAccount", ""),
    ("successThreshold", "1"),
    ("terminationGracePeriodSeconds", "30"),
    ("terminationMessagePath", "/dev/termination-log"),
    ("terminationMessagePolicy", "File"),
    ("volumeMode", "Filesystem"),
];

pub fn is_default(key: &Node, value: &Node) -> bool {
    DEFAULTS.iter().any(|&(name, usual)| name == key.key() && (usual.is_empty() || usual == value.key()))
}

/// `None` if nothing but defaults is there.
pub fn digest(node: &Node) -> Option<Digest> {
    match &node.value {
        Value::Null => None,
        Value::Scalar(text) => (!text.is_empty()).then(|| Digest::of(text)),
        Value::List(items) => items.iter().filter_map(digest).reduce(|list, item| list.with(item.value())),
        Value::Map(entries) => {
            let given = entries.iter().filter(|(key, value)| !is_default(key, value));
            let parts =
                given.filter_map(|(key, value)| Some(key.digest().with(digest(value)?.value()).with(0).value()));
            parts.reduce(u64::wrapping_add).map(|sum| Digest::of("{").with(sum))
        }
    }
}
