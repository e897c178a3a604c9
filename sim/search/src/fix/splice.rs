//! Edits the text of a YAML file so that it reads as another tree, and leaves the rest of the text as it is.

use std::ops::Range;
use std::sync::Arc;

use churnsim_engine::Digest;
use churnsim_scenario::{Node, Source, Value};

use crate::yaml::{Paths, block_step, flow};

pub struct Splicer<'a> {
    source: &'a Arc<Source>,
    paths: Paths<'a>,
    edits: Vec<(Range<usize>, String)>,
    /// The items that have been cut out, each with its text and the comment beside it.
    cut: Vec<(Digest, &'a str)>,
}

/// Each method gives `None` if the text is not as it expects.
impl<'a> Splicer<'a> {
    pub fn new(source: &'a Arc<Source>) -> Self {
        Self { source, paths: Paths::AsWritten, edits: Vec::new(), cut: Vec::new() }
    }

    pub fn finish(mut self) -> Option<String> {
        let old = self.source.text();
        let line_end = if old.contains("\r\n") { "\r\n" } else { "\n" };
        self.edits.sort_by_key(|(range, _)| (range.start, range.end));
        self.edits.dedup();
        let mut text = String::new();
        let mut done = 0;
        for (range, new) in &self.edits {
            text += old.get(done..range.start)?;
            text += &new.replace('\n', line_end);
            done = range.end;
        }
        Some(text + &old[done..])
    }

    fn text(&self) -> &'a str {
        self.source.text()
    }

    /// Where the node is written, without the comments after it.
    fn extent(&self, node: &Node) -> Option<Range<usize>> {
        let span = node.span.range_in(self.source)?;
        let children: Vec<&Node> = match &node.value {
            _ if node.alias.is_some() => return node.alias.clone(),
            Value::List(items) if !self.is_bracketed(node) => items.iter().collect(),
            Value::Map(entries) if !self.is_bracketed(node) => {
                entries.iter().flat_map(|(key, value)| [key, value]).collect()
            }
            _ => return Some(span.start..span.start + self.text().get(span)?.trim_end().len()),
        };
        let written = children
            .into_iter()
            .filter_map(|child| self.extent(child))
            .filter(|it| !it.is_empty() && it.start >= span.start);
        Some(span.start..written.map(|it| it.end).max()?)
    }

    fn is_bracketed(&self, node: &Node) -> bool {
        let opening = if node.is_map() { '{' } else { '[' };
        node.span.range_in(self.source).is_some_and(|span| self.text()[span.start..].starts_with(opening))
    }

    fn column(&self, at: usize) -> usize {
        self.text()[..at].rsplit('\n').next().unwrap_or_default().chars().count()
    }

    fn end_of_line(&self, at: usize) -> usize {
        self.text()[at..].find(['\r', '\n']).map_or(self.text().len(), |length| at + length)
    }

    /// Puts that text in the place of a scalar.
    pub fn overwrite(&mut self, scalar: &Node, text: String) -> Option<()> {
        let span = scalar.span.range_in(self.source)?;
        self.edits.push((span.start..span.start + self.text().get(span)?.trim_end().len(), text));
        Some(())
    }

    /// Writes a map's entry anew, or adds it.
    pub fn set(&mut self, map: &Node, key: &Node, value: &Node) -> Option<()> {
        let entries = map.entries().ok()?;
        let first = self.extent(&entries.first()?.0)?.start;
        let indent = " ".repeat(self.column(first));
        let text = match &value.value {
            Value::List(steps) if !self.is_bracketed(map) && !steps.is_empty() => {
                format!("{key}:\n{indent}  {}", self.block_items(steps, indent.len() + 2)?)
            }
            _ => format!("{key}: {}", flow(value, self.paths).ok()?),
        };
        let end = self.extent(map)?.end;
        self.edits.push(match entries.iter().find(|(own, _)| own.key() == key.key()) {
            Some((own, old)) if old.is_null() => {
                (self.extent(own)?.start..self.end_of_line(self.extent(own)?.end), text)
            }
            Some((own, old)) => (self.extent(own)?.start..self.extent(old)?.end, text),
            None if self.is_bracketed(map) => {
                let last = self.extent(&entries.last()?.1)?.end;
                (last..last, format!(", {text}"))
            }
            None => (self.end_of_line(end)..self.end_of_line(end), format!("\n{indent}{text}")),
        });
        Some(())
    }

    /// Edits within a map's entry if it can, and else writes it anew.
    pub fn patch_entry(&mut self, map: &Node, key: &Node, new: &Node) -> Option<()> {
        let is_in_flow = self.is_bracketed(map);
        let old = map.get(key.key());
        if old.is_some_and(|old| self.try_patch(old, new, is_in_flow)) { Some(()) } else { self.set(map, key, new) }
    }

    fn try_patch(&mut self, old: &Node, new: &Node, is_in_flow: bool) -> bool {
        let count = self.edits.len();
        let is_done = old.digest() == new.digest() || self.patch(old, new, is_in_flow).is_some();
        self.edits.truncate(if is_done { usize::MAX } else { count });
        is_done
    }

    fn patch(&mut self, old: &Node, new: &Node, is_in_flow: bool) -> Option<()> {
        match (&old.value, &new.value) {
            _ if old.alias.is_some() => None,
            (Value::List(items), Value::List(changed)) if !items.is_empty() => self.patch_list(old, items, changed),
            // A pair in a flow list has no braces, and so no room for another.
            (Value::Map(entries), Value::Map(changed))
                if changed.len() == entries.len() || self.is_bracketed(old) || !is_in_flow =>
            {
                for (index, (key, value)) in changed.iter().enumerate() {
                    match entries.get(index) {
                        Some((own, _)) if own.key() != key.key() => self.overwrite(own, key.to_string())?,
                        Some((_, known)) if self.try_patch(known, value, is_in_flow || self.is_bracketed(old)) => {}
                        Some(_) if is_in_flow && !self.is_bracketed(old) => return None,
                        _ => self.set(old, key, value)?,
                    }
                }
                Some(())
            }
            _ => None,
        }
    }

    fn block_items(&self, steps: &[Node], column: usize) -> Option<String> {
        let indent = " ".repeat(column);
        let item = |step: &Node| match self.cut.iter().find(|(digest, _)| *digest == step.digest()) {
            Some((_, text)) => Some(text.replace("\r\n", "\n")),
            None => Some(format!("- {}", block_step(step, &format!("{indent}  "), self.paths).ok()?)),
        };
        Some(steps.iter().map(item).collect::<Option<Vec<_>>>()?.join(&format!("\n{indent}")))
    }

    /// The `-` before an item of a block list.
    fn dash(&self, item: &Node) -> Option<usize> {
        let before = &self.text()[..self.extent(item)?.start];
        let is_dash = |&at: &usize| {
            before[at + 1..].starts_with(char::is_whitespace)
                && !before[..at].rsplit('\n').next().is_some_and(|line| line.contains('#'))
        };
        before.rmatch_indices('-').map(|(at, _)| at).find(is_dash)
    }

    /// An item of `changed` that has the place of one of `items` is that one. The others are new.
    fn patch_list(&mut self, list: &Node, items: &[Node], changed: &[Node]) -> Option<()> {
        let is_flow = self.is_bracketed(list);
        let place =
            |splicer: &Self, node: &Node| Some(node.alias.clone().or(node.span.range_in(splicer.source))?.start);
        let mut rest = changed;
        let mut previous: Option<&Node> = None;
        for item in items {
            let is_known = |new: &Node| items.iter().any(|old| place(self, old) == place(self, new));
            let fresh = rest.iter().take_while(|new| !is_known(new)).count();
            let kept = rest.get(fresh).filter(|new| place(self, new) == place(self, item));
            // An item that has gone makes room for the first of the new ones.
            let before = if kept.is_some() { fresh } else { 0 };
            if kept.is_none() && fresh == 0 {
                let is_moved = changed.iter().any(|new| new.digest() == item.digest());
                self.cut_item(item, is_moved).filter(|()| !is_flow)?;
                continue;
            }
            let (added, [own, later @ ..]) = rest.split_at(before) else { return None };
            self.insert(list, previous, added)?;
            if kept.is_none() || !self.try_patch(item, own, is_flow) {
                self.replace_item(item, own, is_flow)?;
            }
            (rest, previous) = (later, Some(item));
        }
        self.insert(list, previous, rest)
    }

    /// The comments in that stretch of an item.
    fn comments(&self, item: &Node, stretch: Range<usize>) -> impl Iterator<Item = &'a str> + use<'a> {
        let written = item.to_string();
        let comments = self.text()[stretch].lines().filter_map(|line| Some(line[line.find(" #")? + 1..].trim_end()));
        comments.filter(move |comment| !written.contains(comment.trim_end_matches(['"', '\'', ' ', '}'])))
    }

    /// Takes out the lines of a block list's item.
    fn cut_item(&mut self, item: &Node, is_moved: bool) -> Option<()> {
        let (dash, end) = (self.dash(item)?, self.end_of_line(self.extent(item)?.end));
        let before = self.text()[..dash].trim_end_matches(' ').strip_suffix('\n')?;
        let indent = " ".repeat(self.column(dash));
        let comments =
            self.comments(item, dash..end).filter(|_| !is_moved).map(|comment| format!("\n{indent}{comment}"));
        self.edits.push((before.trim_end_matches('\r').len()..end, comments.collect()));
        self.cut.push((item.digest(), &self.text()[dash..end]));
        Some(())
    }

    fn replace_item(&mut self, item: &Node, new: &Node, is_flow: bool) -> Option<()> {
        let extent = self.extent(item)?;
        if let Some(dash) = self.dash(item).filter(|_| !is_flow) {
            let indent = " ".repeat(self.column(dash));
            let comments = self.comments(item, extent.clone()).map(|comment| format!("{comment}\n{indent}"));
            self.edits.push((dash..dash, comments.collect()));
        }
        let indent = " ".repeat(self.column(extent.start));
        let text = if is_flow { flow(new, self.paths) } else { block_step(new, &indent, self.paths) };
        self.edits.push((extent, text.ok()?));
        Some(())
    }

    /// After an item, or else at the start of the list.
    fn insert(&mut self, list: &Node, previous: Option<&Node>, steps: &[Node]) -> Option<()> {
        if steps.is_empty() {
            return Some(());
        }
        let (at, text) = if self.is_bracketed(list) {
            let text = steps.iter().map(|step| flow(step, self.paths).ok()).collect::<Option<Vec<_>>>()?.join(", ");
            match previous {
                Some(item) => (self.extent(item)?.end, format!(", {text}")),
                None => (self.extent(list)?.start + 1, format!("{text}, ")),
            }
        } else {
            let dash = self.dash(list.one_or_many().first()?)?;
            let indent = " ".repeat(self.column(dash));
            let text = self.block_items(steps, indent.len())?;
            match previous {
                Some(item) => (self.end_of_line(self.extent(item)?.end), format!("\n{indent}{text}")),
                None => (dash, format!("{text}\n{indent}")),
            }
        };
        self.edits.push((at..at, text));
        Some(())
    }
}
