//! The recorded rows and the model's log, in the same words.

use std::collections::BTreeMap;

use churnsim_scenario::{Entry, Run};

pub const REFUSED: &str = "SQL is refused";
/// The stream of the operator's pass. Each pod has one of its own, and so has the worker for the users file.
pub const PASS: &str = "pass";
const USERS: &str = "users";

#[derive(Clone)]
pub struct Event {
    pub seconds: f64,
    pub text: String,
}

/// What happened, in streams within each of which the order is compared.
#[derive(Default)]
pub struct Streams(pub BTreeMap<String, Vec<Event>>);

/// The stream, how a row of that kind begins in the recording, and how its line begins in the model's log.
/// What the stand-in kubelet did with a terminating pod, and the pods' addresses in the users file, are left out.
const WORDS: &[(&str, &str, &str)] = &[
    (PASS, "chi InProgress", "Reconcile status: InProgress"),
    (PASS, "chi Completed", "Reconcile status: Completed"),
    (PASS, "chi recorded as migrated", "Recorded as migrated"),
    (PASS, "configmap keeper port", "ConfigMap is written"),
    (PASS, "configmap gone", "ConfigMap is deleted"),
    (PASS, "service created", "Service is created"),
    (PASS, "service gone", "Service is deleted"),
    (PASS, "sts created", "StatefulSet is created"),
    (PASS, "sts generation 2: replicas=1 image=25.9", "StatefulSet is updated, with replicas=1"),
    (PASS, "sts generation 2: replicas=0", "StatefulSet is updated, with replicas=0"),
    (PASS, "sts generation 3: replicas=0", "StatefulSet is updated, with replicas=0"),
    (PASS, "sts terminating", "StatefulSet is deleted"),
    (PASS, "sql read version", "SQL: read version"),
    (PASS, "sql is replica active", "SQL: is the replica active"),
    (PASS, "sql SYSTEM DROP REPLICA", "SQL: SYSTEM DROP REPLICA"),
    (PASS, "sql SYSTEM DROP DATABASE REPLICA", "SQL: SYSTEM DROP DATABASE REPLICA"),
    (PASS, "sql read databases", "SQL: read the schema"),
    (PASS, "sql CREATE", "SQL: CREATE"),
    (PASS, "sql read replication delay", "SQL: read replication delay"),
    (PASS, "sql is it in its own cluster", "SQL: is it in its own cluster"),
    (PASS, "sql count running queries", "SQL: count running queries"),
    (PASS, "sql SYSTEM SHUTDOWN", "SQL: SYSTEM SHUTDOWN"),
    (PASS, "sql refused", "SQL FAILED"),
    (PASS, "pod ready label off", "kubelet: the pod loses the ready label"),
    (PASS, "pod ready label on", "kubelet: the pod gets the ready label"),
    (USERS, "configmap operator address", "ConfigMap common-usersd is written"),
    ("pod", "pod created", "kubelet: the pod is created"),
    ("pod", "pod ready", "kubelet: Readiness probe passes"),
    ("pod", "pod terminating", "kubelet: the pod is terminating"),
    ("pod", "pod gone", "kubelet: the pod is gone"),
    ("claim", "pvc created", "kubelet: a claim is created"),
    ("claim", "pvc gone", "kubelet: a claim is gone"),
];

fn hosts(text: &str) -> Vec<&str> {
    text.split([' ', '[', ']', '/', ':']).filter(|word| word.starts_with("c1-")).collect()
}

impl Streams {
    /// A poll repeats its query, and the model sends a batch of statements as one.
    fn push(&mut self, stream: &str, host: &str, seconds: f64, line: &str) {
        let text = format!("{host} {}", if line == "SQL FAILED" { REFUSED } else { line });
        let name = if [PASS, USERS].contains(&stream) { stream.to_owned() } else { format!("{stream} {host}") };
        let events = self.0.entry(name).or_default();
        if events.last().is_none_or(|last| last.text != text) {
            events.push(Event { seconds, text });
        }
    }

    fn push_publication(&mut self, seconds: f64, hosts: Option<&[&str]>) {
        let what = hosts.map_or("other settings".to_owned(), |hosts| hosts.join(" "));
        self.push(PASS, "", seconds, &format!("publishes {what}"));
    }

    /// The rows are seconds, object and event.
    pub fn recorded(rows: &[(f64, String, String)]) -> Self {
        let mut streams = Self::default();
        for (index, (seconds, object, event)) in rows.iter().enumerate() {
            let row = format!("{} {event}", object.split('/').next().unwrap());
            // A pod is born with the label.
            if event == "ready label on" && rows[index - 1].1 == *object && rows[index - 1].2 == "created" {
                continue;
            }
            if object == "configmap/common-configd" {
                streams.push_publication(*seconds, event.starts_with("c1 =").then_some(&hosts(event)));
            } else if let Some((stream, _, line)) = WORDS.iter().find(|(_, start, _)| row.starts_with(start)) {
                let host = hosts(object).pop().or(hosts(event).pop()).unwrap_or_default();
                streams.push(stream, host, *seconds, line);
            }
        }
        streams
    }

    pub fn simulated(run: &Run, replicas: usize) -> Self {
        let mut streams = Self::default();
        let mut listed = ["c1-0-0", "c1-0-1"][..replicas].to_vec();
        let mut has_settings = false;
        for moment in &run.trace {
            let Entry::Log { node, text, .. } = &moment.entry else { continue };
            let seconds = moment.at.as_secs_f64();
            let (host, text) = match text.split_once(": ") {
                Some((host, rest)) if host.starts_with("c1-") => (host, rest),
                _ => (hosts(node).pop().unwrap_or_default(), &**text),
            };
            if text.starts_with("ConfigMap common-configd") {
                // The recordings show only the hosts and the settings.
                if std::mem::replace(&mut listed, hosts(text)) != listed {
                    streams.push_publication(seconds, Some(&listed));
                } else if std::mem::replace(&mut has_settings, !text.ends_with(" 0 settings")) != has_settings {
                    streams.push_publication(seconds, None);
                }
            } else if let Some((stream, _, line)) = WORDS.iter().find(|(.., start)| text.starts_with(start)) {
                streams.push(stream, host, seconds, line);
            }
        }
        streams
    }

    pub fn order(&self) -> BTreeMap<&str, Vec<&str>> {
        self.0.iter().map(|(name, events)| (&**name, events.iter().map(|event| &*event.text).collect())).collect()
    }

    pub fn refusals(&self) -> Vec<&Event> {
        self.0.get(PASS).into_iter().flatten().filter(|event| event.text.ends_with(REFUSED)).collect()
    }

    /// When a server that refused the operator first answered it. The kubelet's own clock decides that.
    pub fn readmission(&self) -> Option<f64> {
        let pairs = self.0.get(PASS)?.windows(2);
        let mut answers = pairs.filter(|pair| pair[0].text.ends_with(REFUSED) && pair[1].text.contains("SQL: "));
        answers.next().map(|pair| pair[1].seconds)
    }
}
