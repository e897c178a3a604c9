//! Builds trees from YAML events, within the limits on size and depth.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use granit_parser::{Event, Parser, ScalarStyle};

use super::{Node, Result, Source, Span, Value};
use crate::limits;

impl Source {
    /// Reads every document of a YAML or JSON text that is not empty.
    pub fn documents(self: &Arc<Self>) -> Result<Vec<Node>> {
        let mut builder = Builder::default();
        let offset = |marker: &granit_parser::Marker| marker.byte_offset().unwrap_or(self.text().len());
        for event in Parser::new_from_str(self.text()) {
            let (event, span) = event.map_err(|error| {
                self.span(offset(error.marker())..offset(error.marker()))
                    .error(format!("invalid YAML: {}", error.info()))
            })?;
            builder.handle(event, self.span(offset(&span.start)..offset(&span.end)))?;
        }
        builder.documents.iter_mut().for_each(Node::spread_secrets);
        Ok(builder.documents)
    }

    /// Reads a YAML text of at most one document. Errors in it may then quote what is harmless in the text.
    pub fn document(self: &Arc<Self>) -> Result<Node> {
        let mut documents = self.documents()?.into_iter();
        let root = documents.next().unwrap_or_else(|| Node::new(Value::Null, self.span(0..0)));
        if let Some(second) = documents.next() {
            return Err(second.error("a second YAML document").help("keep one scenario in a file, and use `variants`"));
        }
        let mut scalars = Vec::new();
        root.scalars(&mut scalars);
        self.allow_quoting(scalars);
        Ok(root)
    }
}

/// A node with the measures that count against the limits.
#[derive(Clone)]
struct Measured {
    node: Node,
    nodes: usize,
    depth: usize,
}

/// A list or map whose end is still to come.
struct Open {
    span: Span,
    anchor: usize,
    items: Vec<Node>,
    nodes: usize,
    depth: usize,
}

#[derive(Default)]
struct Builder {
    open: Vec<Open>,
    anchors: BTreeMap<usize, Measured>,
    nodes: usize,
    documents: Vec<Node>,
}

impl Builder {
    fn handle(&mut self, event: Event, span: Span) -> Result<()> {
        match event {
            Event::Scalar { value, style, anchor_id, .. } => {
                let is_null = matches!(style, ScalarStyle::Plain { .. })
                    && matches!(&*value, "" | "~" | "null" | "Null" | "NULL");
                // A long scalar counts as several nodes, or aliases of it could fill the memory.
                let nodes = 1 + value.len() / 256;
                self.charge(nodes, 0, &span)?;
                let value = if is_null { Value::Null } else { Value::Scalar(value.into_owned()) };
                self.finish(Measured { node: Node::new(value, span), nodes, depth: 0 }, anchor_id);
            }
            Event::Alias { anchor_id, .. } => {
                let target = self.anchors.get(&anchor_id).ok_or_else(|| span.error("an alias of its own parent"))?;
                self.charge(target.nodes, target.depth, &span)?;
                let mut copy = self.anchors[&anchor_id].clone();
                copy.node.alias = Some(span.range);
                self.finish(copy, 0);
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                self.charge(1, 1, &span)?;
                self.open.push(Open { span, anchor: anchor_id, items: Vec::new(), nodes: 1, depth: 1 });
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(Open { span: mut whole, anchor, items, nodes, depth }) = self.open.pop() else {
                    return Ok(());
                };
                whole.range.end = whole.range.end.max(span.range.end);
                let is_map = matches!(event, Event::MappingEnd { .. });
                let value = if is_map { Value::Map(pair_up(items)?) } else { Value::List(items) };
                self.finish(Measured { node: Node::new(value, whole), nodes, depth }, anchor);
            }
            _ => {}
        }
        Ok(())
    }

    fn charge(&mut self, nodes: usize, depth: usize, span: &Span) -> Result<()> {
        self.nodes += nodes;
        if self.nodes > limits::YAML_NODES {
            return Err(
                span.error(format!("more than the limit of {} nodes, with aliases expanded", limits::YAML_NODES))
            );
        }
        if self.open.len() + depth > limits::YAML_DEPTH {
            return Err(span.error(format!("nested deeper than the limit of {}", limits::YAML_DEPTH)));
        }
        Ok(())
    }

    fn finish(&mut self, measured: Measured, anchor: usize) {
        if anchor != 0 {
            self.anchors.insert(anchor, measured.clone());
        }
        match self.open.last_mut() {
            Some(parent) => {
                parent.nodes += measured.nodes;
                parent.depth = parent.depth.max(measured.depth + 1);
                parent.items.push(measured.node);
            }
            None if measured.node.is_null() => {}
            None => self.documents.push(measured.node),
        }
    }
}

/// Turns alternating keys and values into entries, and expands the merge key `<<`.
fn pair_up(items: Vec<Node>) -> Result<Vec<(Node, Node)>> {
    let mut entries = Vec::new();
    let mut inherited = Vec::new();
    let mut keys = BTreeSet::new();
    let mut items = items.into_iter();
    while let (Some(key), Some(value)) = (items.next(), items.next()) {
        let name = key.as_text().ok_or_else(|| key.expected("a word as a key"))?;
        if !keys.insert(name.to_owned()) {
            return Err(key.error(format!("the key {} is repeated", key.mention())).help("keep one of the two"));
        }
        if name == "<<" {
            for base in value.one_or_many() {
                inherited.extend_from_slice(base.entries()?);
            }
        } else {
            entries.push((key, value));
        }
    }
    entries.extend(inherited.into_iter().filter(|(key, _)| keys.insert(key.key().to_owned())));
    Ok(entries)
}
