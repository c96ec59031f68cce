//! Reads the two kinds of settings file. No error shows a value, which may be a secret.

use std::path::Path;

use toml::de::{DeTable, DeValue};

use super::error::ConfigError;

/// One assignment in a file.
#[derive(Debug, PartialEq)]
pub struct Entry {
    pub name: String,
    pub values: Vec<String>,
    /// The file and the line.
    pub place: String,
}

/// Reads `NAME=value` lines. Nothing is expanded: a `$` in a secret stays a `$`.
pub fn read_env(path: &Path) -> Result<Vec<Entry>, ConfigError> {
    let text = read_text(path)?;
    let lines = text.lines().map(str::trim).zip(1..);
    let assignments = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
    let entry = |(line, number)| {
        let place = format!("{}, line {number}", path.display());
        match assignment(line) {
            Ok((name, value)) => Ok(Entry { name: name.to_owned(), values: vec![value], place }),
            Err(cause) => Err(ConfigError(format!("{place}: {cause}"))),
        }
    };
    assignments.map(entry).collect()
}

fn assignment(line: &str) -> Result<(&str, String), &'static str> {
    let exported = line.strip_prefix("export").filter(|rest| rest.starts_with([' ', '\t']));
    let (name, value) = exported.unwrap_or(line).split_once('=').ok_or("expected NAME=value")?;
    let name = name.trim();
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Err("expected NAME=value, with only letters, digits and _ in the name");
    }
    let mut chars = value.trim_start().chars();
    let quote = match chars.next() {
        Some(quote @ ('"' | '\'')) => quote,
        Some('“' | '‘') => return Err("the value is in curly quotes; use straight ones"),
        _ => {
            let comment = [" #", "\t#"].iter().filter_map(|mark| value.find(mark)).min();
            return Ok((name, value[..comment.unwrap_or(value.len())].trim().to_owned()));
        }
    };
    let mut unquoted = String::new();
    loop {
        match chars.next().ok_or("a quote is not closed")? {
            end if end == quote => break,
            '\\' if quote == '"' && chars.as_str().starts_with(['"', '\\']) => {
                unquoted.extend(chars.next());
            }
            other => unquoted.push(other),
        }
    }
    match chars.as_str().trim_start().chars().next() {
        None | Some('#') => Ok((name, unquoted)),
        Some(_) => Err("there is text after the closing quote"),
    }
}

/// Reads a flat TOML table.
pub fn read_toml(path: &Path) -> Result<Vec<Entry>, ConfigError> {
    let text = read_text(path)?;
    let line_index = |offset| text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
    let place = |offset| format!("{}, line {}", path.display(), line_index(offset) + 1);
    let table = DeTable::parse(&text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        let hint = text.lines().nth(line_index(offset)).map_or("", syntax_hint);
        ConfigError(format!("{}: {}{hint}", place(offset), error.message()))
    })?;
    let mut entries = Vec::new();
    for (name, value) in table.into_inner() {
        let (place, name) = (place(name.span().start), name.into_inner().into_owned());
        let values = match value.get_ref() {
            DeValue::Array(items) => items.iter().map(|item| scalar(item.get_ref())).collect(),
            other => scalar(other).map(|text| vec![text]),
        };
        let Some(values) = values else {
            let cause = "must be text, a number, true or false; settings are not in [sections]";
            return Err(ConfigError(format!("{place}: {name:?} {cause}")));
        };
        entries.push(Entry { name, values, place });
    }
    Ok(entries)
}

/// A likely cause of a syntax error in this line, which the parser's own message does not name.
fn syntax_hint(line: &str) -> &'static str {
    let value = line.split_once('=').map_or("", |(_, value)| value.trim_start());
    if line.contains('\u{a0}') {
        "; the line has a no-break space, which is not a space in TOML"
    } else if value.starts_with(|c: char| c.is_ascii_digit()) {
        "; a number takes no unit and no commas"
    } else {
        ""
    }
}

fn scalar(value: &DeValue) -> Option<String> {
    match value {
        DeValue::String(text) => Some(text.to_string()),
        DeValue::Integer(n) => {
            // One that is too large goes on as it was written, for its setting to refuse.
            let value = i64::from_str_radix(n.as_str(), n.radix());
            Some(value.map_or_else(|_| n.to_string(), |value| value.to_string()))
        }
        DeValue::Float(number) => Some(number.as_str().to_owned()),
        DeValue::Boolean(truth) => Some(truth.to_string()),
        _ => None,
    }
}

/// The file's text, without a byte order mark and with plain line ends.
fn read_text(path: &Path) -> Result<String, ConfigError> {
    let failed =
        |cause: &dyn std::fmt::Display| ConfigError(format!("{}: {cause}", path.display()));
    let bytes = std::fs::read(path).map_err(|error| failed(&error))?;
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or_else(|| failed(&"the file is not UTF-8; save it with that encoding"))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::{assignment, read_env, read_toml};

    #[test]
    fn reads_assignments_as_people_write_them() {
        for (line, value) in [
            ("A=plain", "plain"),
            ("export A = spaced out ", "spaced out"),
            ("A=pa$$w#rd # comment", "pa$$w#rd"),
            ("A= # nothing", ""),
            ("A='it \"is\" # \\\\' # comment", "it \"is\" # \\\\"),
            (r#"A="a \"b\" C:\new""#, r#"a "b" C:\new"#),
            ("A=x=y==", "x=y=="),
        ] {
            assert_eq!(assignment(line), Ok(("A", value.to_owned())), "{line}");
        }
        for line in ["A", "A: 1", "set A=1", "A=\"open", "A='x'y", "A=“x”"] {
            assert!(assignment(line).is_err(), "{line}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_value_survives_in_quotes(value in r#"[a "'\\#=$é]{0,12}"#) {
            let line = format!("A=\"{}\" # why", value.replace('\\', r"\\").replace('"', "\\\""));
            prop_assert_eq!(assignment(&line), Ok(("A", value)));
        }

        #[test]
        fn any_file_is_read_or_refused_by_its_line_and_with_no_value(
            text in r#"((export )?[ab] ?= ?["'\[]?(SESAME|[1 é#,\\])*["'\]]?(\r|\n|\r\n)?){1,3}"#,
        ) {
            let file = tempfile::NamedTempFile::new()?;
            std::fs::write(&file, &text)?;
            for error in [read_env, read_toml].iter().filter_map(|read| read(file.path()).err()) {
                let error = error.to_string();
                prop_assert!(error.contains(", line ") && !error.contains("SESAME"), "{error}");
            }
        }
    }
}
