//! Finds the outputs in a text as people paste it, by their content.

use std::sync::Arc;

use churnsim_scenario::{Error, Result, Source, Span};
use serde_json::Value;

use super::sighting::{Fields, Health, Product, Sighting, field_name, release};

/// What a command says if there is no leader to answer it.
const NO_LEADER: [&str; 2] = ["no cluster leader", "active cluster node not found"];
/// What `vault status` says of a node that is down.
const UNREACHED: [&str; 4] = ["connection refused", "i/o timeout", "no route to host", "deadline exceeded"];

/// The nodes of one output.
pub type Listing = Vec<Sighting>;

#[derive(Default)]
pub struct Outputs {
    pub listings: Vec<Listing>,
    /// What `vault status` says of the node at an address.
    pub statuses: Vec<(String, Health)>,
    /// Where an output says that there is no leader.
    pub leaderless: Option<Span>,
    /// As a command line or `version` shows.
    pub product: Option<Product>,
    pub version: Option<String>,
    pub seal: Option<String>,
}

struct Reader<'a> {
    outputs: &'a mut Outputs,
    source: &'a Arc<Source>,
    /// The text without terminal colours, whose lines are those of the source.
    text: &'a str,
    at: usize,
    /// The host that the last command line asked.
    asked: Option<String>,
}

impl Outputs {
    pub fn read(&mut self, source: &Arc<Source>) -> Result<()> {
        let before = (self.listings.len(), self.statuses.len(), self.leaderless.is_some(), self.version.clone());
        let text = anstream::adapter::strip_str(source.text()).to_string();
        let mut reader = Reader { outputs: self, source, text: &text, at: 0, asked: None };
        while reader.at < text.len() {
            reader.output()?;
        }
        let is_known = NO_LEADER.iter().any(|sign| text.to_lowercase().contains(sign))
            || text.contains("Sealed")
            || text.contains(" v");
        if before == (self.listings.len(), self.statuses.len(), self.leaderless.is_some(), self.version.clone())
            && !is_known
        {
            let help = "save the output of `members`, `operator raft list-peers` or autopilot's state";
            return Err(
                Error::new(format!("{} holds no output that churnsim knows", source.path().display())).help(help)
            );
        }
        Ok(())
    }
}

/// The host of the first URL in a line.
fn host_in(line: &str) -> Option<String> {
    let (_, rest) = line.split_once("://")?;
    rest.split([':', '/', ' ', '"', '\'']).next().map(str::to_owned)
}

/// The scalars of an object, and those of its tags where it has none of that name.
fn fields_of(object: &serde_json::Map<String, Value>) -> Fields {
    let tags = object.get("Tags").and_then(Value::as_object).into_iter().flatten();
    let scalars = tags.chain(object).filter(|(_, value)| !value.is_object() && !value.is_array() && !value.is_null());
    scalars
        .map(|(key, value)| (field_name(key), value.as_str().map_or_else(|| value.to_string(), str::to_owned)))
        .collect()
}

fn objects(value: &Value) -> Vec<Fields> {
    match value {
        Value::Array(items) => items.iter().flat_map(objects).collect(),
        Value::Object(object) => [fields_of(object)].into_iter().chain(object.values().flat_map(objects)).collect(),
        _ => Vec::new(),
    }
}

impl<'a> Reader<'a> {
    fn peek(&self) -> &'a str {
        self.text[self.at..].split_inclusive('\n').next().unwrap_or_default()
    }

    fn take(&mut self) -> &'a str {
        let line = self.peek();
        self.at += line.len();
        line.trim()
    }

    /// The line that is next.
    fn place(&self) -> Span {
        let lines = self.text[..self.at].matches('\n').count();
        let start = self.source.text().split_inclusive('\n').take(lines).map(str::len).sum();
        self.source.span(start..start)
    }

    /// Reads the output that begins here, or else one line.
    fn output(&mut self) -> Result<()> {
        let line = self.peek().trim();
        let words = Vec::from_iter(line.split_whitespace().map(str::to_lowercase));
        let is_json = line.starts_with(['{', '['])
            && line[1..].trim_start().chars().next().is_none_or(|next| "{\"".contains(next));
        match &Vec::from_iter(words.iter().map(String::as_str))[..] {
            _ if is_json => self.json(),
            ["node" | "name" | "id", rest @ ..] if rest.contains(&"address") => self.table(),
            ["servers:"] => self.blocks(),
            ["seal", "type", ..] | ["recovery", "seal", "type", ..] => {
                self.status_table();
                Ok(())
            }
            _ => {
                self.remark();
                Ok(())
            }
        }
    }

    /// A command line, an error, or anything else.
    fn remark(&mut self) {
        let lower = self.peek().to_lowercase();
        if NO_LEADER.iter().any(|sign| lower.contains(sign)) {
            self.outputs.leaderless = Some(self.place());
        }
        let line = self.take();
        let words = Vec::from_iter(lower.split_whitespace());
        for pair in words.windows(2) {
            let Some(product) = Product::ALL.into_iter().find(|it| pair[0].rsplit('/').next() == Some(it.key())) else {
                continue;
            };
            let version = release(pair[1]).filter(|_| pair[1].starts_with('v'));
            if version.is_some() || ["members", "operator", "server", "status"].contains(&pair[1]) {
                self.outputs.product = Some(product);
                self.outputs.version = version.or(self.outputs.version.take());
                self.asked = host_in(line);
            }
        }
        if lower.contains("seal status") && UNREACHED.iter().any(|sign| lower.contains(sign)) {
            self.outputs.statuses.extend(host_in(line).map(|host| (host, Health::Failed)));
        }
    }

    fn keep(&mut self, records: Vec<(Fields, Span)>) -> Result<()> {
        let sightings = records.iter().filter_map(|(fields, place)| Sighting::of(fields, place).transpose());
        let listing: Listing = sightings.collect::<Result<_>>()?;
        self.outputs.listings.extend((!listing.is_empty()).then_some(listing));
        Ok(())
    }

    fn json(&mut self) -> Result<()> {
        let place = self.place();
        let mut values = serde_json::Deserializer::from_str(&self.text[self.at..]).into_iter::<Value>();
        let Some(Ok(value)) = values.next() else {
            return Err(place.error("the JSON that begins here is damaged or cut short"));
        };
        self.at += values.byte_offset();
        let objects = objects(&value);
        objects.iter().filter(|fields| fields.contains_key("sealed")).for_each(|fields| self.status(fields));
        self.keep(objects.into_iter().map(|fields| (fields, place.clone())).collect())
    }

    fn table(&mut self) -> Result<()> {
        let heading = Vec::from_iter(self.take().split_whitespace())
            .join(" ")
            .to_lowercase()
            .replace("raft version", "raftversion");
        let columns = Vec::from_iter(heading.split(' '));
        let address = columns.iter().position(|column| *column == "address").expect("the heading has it");
        let needed =
            columns.iter().rposition(|column| ["status", "voter", "type", "build"].contains(column)).unwrap_or(address);
        let mut records = Vec::new();
        loop {
            let place = self.place();
            let cells = Vec::from_iter(self.peek().split_whitespace());
            let is_address = |cell: &&str| {
                cell.parse::<std::net::IpAddr>().is_ok()
                    || cell
                        .rsplit_once(':')
                        .is_some_and(|(host, port)| !host.contains('/') && port.parse::<u16>().is_ok())
            };
            if cells.first().is_some_and(|cell| cell.starts_with("--"))
                || cells.is_empty() && records.is_empty() && self.at < self.text.len()
            {
                self.take();
                continue;
            }
            if !cells.get(address).is_some_and(is_address) {
                return self.keep(records);
            }
            if cells.len() <= needed {
                return Err(place.error("this row is cut short"));
            }
            let tags = cells.iter().flat_map(|cell| cell.split(',')).filter_map(|tag| tag.split_once('='));
            let fields = tags.chain(columns.iter().copied().zip(cells.iter().copied()));
            records.push((fields.map(|(key, value)| (field_name(key), value.to_owned())).collect(), place));
            self.take();
        }
    }

    /// Autopilot's state: each server's ID on a line, and then its keys and values.
    fn blocks(&mut self) -> Result<()> {
        self.take();
        let mut records: Vec<(Fields, Span)> = Vec::new();
        loop {
            let mut ahead = self.text[self.at..].lines().map(str::trim);
            match (ahead.next().unwrap_or_default(), ahead.next(), records.last_mut()) {
                (id, Some(next), _) if next.starts_with("Name:") => {
                    records.push((Fields::from([("id".to_owned(), id.to_owned())]), self.place()))
                }
                (line, _, Some((fields, _)))
                    if self.peek().starts_with([' ', '\t'])
                        || line.contains(": ") && !line.contains('$') && !line.starts_with("Error") =>
                {
                    let (key, value) = line.split_once(':').unwrap_or_default();
                    fields.entry(field_name(key)).or_insert_with(|| value.trim().to_owned());
                }
                _ => return self.keep(records),
            }
            self.take();
        }
    }

    /// `vault status`, whose keys and values have two spaces or more between them.
    fn status_table(&mut self) {
        let mut fields = Fields::new();
        while let Some((key, value)) =
            self.peek().trim().split_once("  ").or_else(|| self.peek().trim().split_once('\t'))
        {
            fields.insert(field_name(key), value.trim().to_owned());
            self.take();
        }
        if fields.is_empty() {
            self.take();
        }
        self.status(&fields);
    }

    fn status(&mut self, fields: &Fields) {
        let get = |key: &str| fields.get(key).map(String::as_str);
        let is_auto = get("recoverysealtype").is_some() || get("recoveryseal") == Some("true");
        let seal = if is_auto { Some("auto") } else { get("sealtype").or(get("type")) };
        self.outputs.seal = seal.map(str::to_owned).or(self.outputs.seal.take());
        self.outputs.version = get("version").and_then(release).or(self.outputs.version.take());
        self.outputs.product = Some(Product::Vault);
        if get("activenodeaddress") == Some("<none>") {
            self.outputs.leaderless = Some(self.place());
        }
        // A node that is not initialised has lost its data, and Raft's entry for it stands for one that is gone.
        let health = match (get("initialized"), get("sealed")) {
            (Some("false"), _) => Health::Failed,
            (_, Some("true")) => Health::Sealed,
            _ => Health::Alive,
        };
        self.outputs.statuses.extend(self.asked.take().map(|host| (host, health)));
    }
}
