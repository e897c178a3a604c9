//! Self-contained pages. All that comes from a run goes in as JSON, which the page's script shows as text.

mod index;
mod timeline;

use churnsim_scenario::{Run, Scenario, Variant};
use serde_json::{Value, json};

pub use self::index::{Rerun, index};
use super::ReplayCommand;
use super::directory::ReportFile;

pub const INDEX: ReportFile = ReportFile { name: "index.html", mark: "<title>churnsim</title>" };
/// The browser refuses any request, and says so on its console.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";
const STYLE: &str = include_str!("page.css");
const SCRIPTS: &str = concat!(
    include_str!("dom.js"),
    include_str!("chart.js"),
    include_str!("states.js"),
    include_str!("timeline.js"),
    include_str!("index.js"),
);

fn page(data: &Value) -> String {
    let data = data.to_string().replace('<', "\\u003c");
    format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\">\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\
         <link rel=\"icon\" href=\"data:,\"><title>churnsim</title><style>{STYLE}</style></head>\
         <body><main></main><script type=\"application/json\" id=\"data\">{data}</script><script>{SCRIPTS}</script></body></html>\n"
    )
}

/// `run` must have been traced and filmed.
pub fn timeline(scenario: &Scenario, variant: &Variant, run: &Run, replay: &ReplayCommand) -> String {
    page(&json!({ "sweep": null, "timelines": [timeline::data(scenario, variant, run, replay)] }))
}
