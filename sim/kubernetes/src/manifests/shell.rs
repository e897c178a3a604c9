//! The commands of a container, a probe or a hook. A shell script is taken apart into simple commands.

use std::collections::BTreeMap;

use churnsim_scenario::{Node, Result};

pub type Variables = BTreeMap<String, String>;

/// A simple command, before its variables are expanded.
pub struct Command {
    pub words: Vec<String>,
    /// Whether it follows `&&`.
    pub needs_success: bool,
}

/// The last part of a path.
pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// The commands that these words of `command` and `args` run. `place` is for errors.
pub fn commands(words: Vec<String>, place: &Node) -> Result<Vec<Command>> {
    let is_shell = words.first().is_some_and(|program| ["sh", "bash", "ash"].contains(&base_name(program)));
    let takes_script = |word: &String| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
    match words.iter().position(takes_script).and_then(|flag| words.get(flag + 1)).filter(|_| is_shell) {
        Some(script) => split(script).ok_or_else(|| place.error("this script has a quote without its end")),
        None => Ok(vec![Command { words, needs_success: false }]),
    }
}

fn split(script: &str) -> Option<Vec<Command>> {
    let mut commands = Vec::new();
    let mut statement = String::new();
    for line in format!("{script}\n").replace("\\\n", " ").lines() {
        statement = format!("{statement}{line}\n");
        // A quoted text may go on in the next line.
        let Some(words) = shlex::split(&statement) else { continue };
        statement.clear();
        commands.push(Command { words: Vec::new(), needs_success: false });
        for word in words {
            let is_operator = ["&&", "||", "|", ";"].contains(&word.as_str());
            let is_redirection = word.trim_start_matches(['1', '2', '&']).starts_with(">/dev/null") || word == "2>&1";
            if !is_operator && !is_redirection {
                commands.last_mut()?.words.push(word.trim_end_matches(';').to_owned());
            }
            if is_operator || word.ends_with(';') {
                // No reader knows a command that begins with `||`, so it is refused.
                commands.push(Command {
                    words: Vec::from_iter((word == "||").then_some(word.clone())),
                    needs_success: word == "&&",
                });
            }
        }
    }
    commands.retain(|command| !command.words.is_empty());
    statement.is_empty().then_some(commands)
}

/// Expands `$NAME`, `${NAME}` and `${NAME?}` as a shell does, and `$(NAME)` as the kubelet does.
pub fn expand(word: &str, variables: &Variables) -> String {
    let mut parts = word.split('$');
    let mut expanded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let end_of = |close| part.find(close).map(|end| (&part[1..end], &part[end + 1..]));
        let name_and_rest = match part.chars().next() {
            Some('{') => end_of('}').map(|(name, rest)| (name.trim_end_matches('?'), rest)),
            Some('(') => end_of(')').filter(|(name, _)| variables.contains_key(*name)),
            _ => Some(part.split_at(part.find(|letter| !is_in_name(letter)).unwrap_or(part.len()))),
        };
        match name_and_rest.filter(|(name, _)| is_name(name)) {
            Some((name, rest)) => expanded.extend([variables.get(name).map_or("", String::as_str), rest]),
            None => expanded.extend(["$", part]),
        }
    }
    expanded
}

pub fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_in_name)
}

fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// The texts of a list.
pub fn words(list: &[Node]) -> Result<Vec<String>> {
    list.iter().map(|word| Ok(word.text()?.to_owned())).collect()
}
