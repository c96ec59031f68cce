//! Reads the source map of a game.js that a bundler wrote.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use sourcemap::DecodedMap;

use crate::diagnostics::{Place, SourceMap};

const MAX_MAP_BYTES: u64 = 32 << 20;
/// A longer source name is ignored, since it cannot be a path. Some bundlers name a module by a
/// `data:` URL that holds all its text.
const MAX_SOURCE_NAME_BYTES: usize = 1024;

/// Where a game's source map is.
pub enum MapLocation<'a> {
    /// In the file itself, as this `data:` URL.
    Inline(&'a str),
    /// In a file beside it.
    File(PathBuf),
}

impl<'a> MapLocation<'a> {
    /// Finds the map of `source`: the one that its last `sourceMappingURL` comment gives, or else
    /// the name of its `file` with `.map` added. Only an inline map is found without a `file`.
    pub fn find(source: &'a str, file: Option<&Path>) -> Option<Self> {
        let url = source.lines().rev().find_map(|line| line.strip_prefix("//# sourceMappingURL="));
        let url = url.map(str::trim);
        if let Some(url) = url.filter(|url| url.starts_with("data:")) {
            return Some(Self::Inline(url));
        }
        // Whatever folder or host the comment names, only the game's own folder is read.
        let named = url.and_then(|url| Path::new(url).file_name());
        let named = named.zip(file).map(|(name, file)| file.with_file_name(name));
        let usual = file.map(|file| file.with_extension("js.map"));
        named.into_iter().chain(usual).find(|path| path.is_file()).map(Self::File)
    }

    /// When the map's file was last changed, if it has one.
    pub fn changed(&self) -> Option<SystemTime> {
        let Self::File(path) = self else { return None };
        path.metadata().and_then(|file| file.modified()).ok()
    }

    /// Reads the map, or says why it cannot be used.
    pub fn read(&self) -> Result<Arc<dyn SourceMap>, String> {
        let (name, map) = match self {
            Self::Inline(url) => {
                let map = sourcemap::decode_data_url(url).map_err(|error| error.to_string());
                ("the inline source map".into(), map)
            }
            Self::File(path) => (path.display().to_string(), read_file(path)),
        };
        let map = map.and_then(|map| match map {
            DecodedMap::Regular(map) => Ok(map),
            DecodedMap::Index(sections) => sections.flatten().map_err(|error| error.to_string()),
            DecodedMap::Hermes(_) => Err("it is for React Native".into()),
        });
        let mut map = map.map_err(|problem| format!("cannot use {name}: {problem}"))?;
        (0..map.get_source_count()).for_each(|index| map.set_source_contents(index, None));
        Ok(Arc::new(map))
    }
}

fn read_file(path: &Path) -> Result<DecodedMap, String> {
    if path.metadata().is_ok_and(|file| file.len() > MAX_MAP_BYTES) {
        return Err(format!("it is over {} MiB", MAX_MAP_BYTES >> 20));
    }
    let bytes = std::fs::read(path).map_err(|error| error.to_string())?;
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    sourcemap::decode_slice(json).map_err(|error| error.to_string())
}

impl SourceMap for sourcemap::SourceMap {
    fn original(&self, generated: &Place) -> Option<Place> {
        let line = generated.line.checked_sub(1)?;
        let on_line =
            |column| self.lookup_token(line, column).filter(|it| it.get_dst_line() == line);
        // An engine may point into the indentation, before the line's first token.
        let token =
            on_line(generated.column.saturating_sub(1)).or_else(|| on_line(u32::MAX >> 1))?;
        let source = token.get_source().filter(|_| token.has_source());
        let source = source.filter(|name| name.len() <= MAX_SOURCE_NAME_BYTES)?;
        Some(Place {
            file: beside(&generated.file, source),
            line: token.get_src_line().saturating_add(1),
            column: token.get_src_col().saturating_add(1),
        })
    }
}

/// The name of a source that a map gives relative to the folder of `file`.
fn beside(file: &str, source: &str) -> String {
    // webpack writes `webpack://package/./src/rules.ts`.
    if let Some((_, from_project)) = source.split_once("/./").filter(|_| source.contains("://")) {
        return from_project.into();
    }
    if source.contains(':') || source.starts_with('/') {
        return source.into();
    }
    let mut parts: Vec<_> = file.split(['/', '\\']).filter(|part| *part != ".").collect();
    parts.pop();
    for part in source.split(['/', '\\']).filter(|part| !["", "."].contains(part)) {
        if part != ".." || parts.pop_if(|last| !["", ".."].contains(last)).is_none() {
            parts.push(part);
        }
    }
    parts.join("/")
}

#[cfg(test)]
mod tests {
    use super::beside;

    #[test]
    fn a_source_is_named_from_where_the_game_is() {
        for (file, source, name) in [
            ("duel/game.js", "src/rules.ts", "duel/src/rules.ts"),
            ("dist/game.js", "../src/rules.ts", "src/rules.ts"),
            ("./game.js", "../../rules.ts", "../../rules.ts"),
            ("/games/duel/game.js", "./../rules.ts", "/games/rules.ts"),
            ("duel/game.js", "webpack://duel/./src/rules.ts", "src/rules.ts"),
            ("duel/game.js", "/home/rules.ts", "/home/rules.ts"),
        ] {
            assert_eq!(beside(file, source), name);
        }
    }
}
