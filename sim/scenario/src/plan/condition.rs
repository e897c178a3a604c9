//! The conditions that every system has.

use churnsim_engine::PatternId;

use super::{Nodes, Reader};
use crate::{Field, Kind, Node, Result, Shape, System, Value, Word, limits};

pub(crate) enum Condition<S: System> {
    Settled,
    Running(Nodes),
    Logged(Nodes, PatternId),
    /// An index into `S::INVARIANTS`.
    Invariant(usize),
    All(Vec<Self>),
    Any(Vec<Self>),
    Not(Box<Self>),
    /// An index into the plan's `Exprs`.
    Expr(usize),
    System(S::Condition),
    Platform(Box<dyn crate::PlatformCondition<S>>),
}

impl<S: System> Condition<S> {
    pub const WORDS: &'static [Word<S, Self>] = &[
        Word {
            name: "settled",
            doc: "For 3 minutes no step has disturbed the system, and nothing in it has changed",
            shape: Shape::Bare,
            read: |_, _| Ok(Self::Settled),
        },
        Word {
            name: "running",
            doc: "Each of the nodes has a process that is not paused",
            shape: Shape::Value(Kind::Nodes),
            read: |reader, args| reader.nodes(args).map(Self::Running),
        },
        Word {
            name: "logged",
            doc: "One of the nodes has logged the text since time 0",
            shape: Shape::Fields(&[
                Field::required("node", Kind::Nodes, "The nodes"),
                Field::required("text", Kind::Text, "A part of one line, in the exact letter case"),
            ]),
            read: |reader, args| Ok(Self::Logged(reader.node(args)?, reader.pattern(args.need("text")?.text()?))),
        },
        Word {
            name: "all",
            doc: "Every one of the conditions holds",
            shape: Shape::Value(Kind::List(&Kind::Condition)),
            read: |reader, args| reader.conditions(args).map(Self::All),
        },
        Word {
            name: "any",
            doc: "At least one of the conditions holds",
            shape: Shape::Value(Kind::List(&Kind::Condition)),
            read: |reader, args| reader.conditions(args).map(Self::Any),
        },
        Word {
            name: "not",
            doc: "The condition is false",
            shape: Shape::Value(Kind::Condition),
            read: |reader, args| Ok(Self::Not(Box::new(reader.condition(args)?))),
        },
        Word {
            name: "expr",
            doc: "A Rhai expression over the nodes' state is true",
            shape: Shape::Value(Kind::Text),
            read: |reader, args| {
                let text = args.text()?;
                let mut variables = Vec::new();
                let words: Vec<String> = reader.bound.iter().map(|(word, _)| word.clone()).collect();
                for word in words.into_iter().filter(|word| super::expr::mentions(text, word)) {
                    let nodes = reader.nodes(&Node::new(Value::Scalar(word.clone()), args.span.clone()))?;
                    variables.push((word, nodes));
                }
                reader.exprs.push((args.clone(), variables));
                Ok(Self::Expr(reader.exprs.len() - 1))
            },
        },
    ];
}

impl<S: System> Reader<S> {
    pub(super) fn condition(&mut self, node: &Node) -> Result<Condition<S>> {
        // Invariants that name each other can expand like aliases do.
        self.conditions_read += 1;
        if self.conditions_read > limits::YAML_NODES {
            return Err(node.error(format!("more than the limit of {} conditions", limits::YAML_NODES)));
        }
        let (word, value) = match &node.value {
            Value::Scalar(_) => (node, None),
            Value::Map(entries) if entries.len() == 1 => (&entries[0].0, Some(&entries[0].1)),
            Value::Map(entries) if entries.len() > 1 => {
                let help = "join conditions with `all: [...]`; `timeout` and `for` stand beside `until`, not inside it";
                return Err(entries[1].0.error("a condition has only one key").help(help));
            }
            _ => return Err(node.expected("a condition, such as `settled` or `{ running: s1 }`")),
        };
        let name = word.key().trim();
        if let Some(common) = Condition::WORDS.iter().find(|known| known.name == name) {
            return common.parse(self, word, value);
        }
        if let Some(own) = S::CONDITIONS.iter().find(|known| known.name == name) {
            return own.parse(self, word, value).map(Condition::System);
        }
        if let Some(kind) = S::PLATFORM
            && let Some(own) = kind.conditions.iter().find(|known| known.name == name)
            && !self.defined.contains_key(name)
        {
            self.need_platform(word, kind.key)?;
            return own.parse(self, word, value).map(Condition::Platform);
        }
        let built_in = S::INVARIANTS.iter().position(|invariant| invariant.name == name);
        match (built_in, self.defined.get(name).cloned(), value) {
            (None, None, _) => Err(word.unknown("condition", self.condition_names())),
            (_, _, Some(value)) => Err(value.error(format!("`{name}` takes no value"))),
            (Some(index), ..) => Ok(Condition::Invariant(index)),
            (_, Some(definition), _) => self.condition(&definition),
        }
    }

    pub(super) fn condition_names(&self) -> impl Iterator<Item = &str> {
        let common = Condition::<S>::WORDS.iter().map(|word| word.name);
        let own = S::CONDITIONS.iter().map(|word| word.name);
        let invariants = S::INVARIANTS.iter().map(|invariant| invariant.name);
        let of_platform = S::PLATFORM.filter(|_| self.platform.is_some()).map_or(&[][..], |kind| kind.conditions);
        common
            .chain(own)
            .chain(of_platform.iter().map(|word| word.name))
            .chain(invariants)
            .chain(self.defined.keys().map(String::as_str))
    }

    fn conditions(&mut self, node: &Node) -> Result<Vec<Condition<S>>> {
        match node.list()? {
            [] => Err(node.expected("at least one condition")),
            items => items.iter().map(|item| self.condition(item)).collect(),
        }
    }
}
