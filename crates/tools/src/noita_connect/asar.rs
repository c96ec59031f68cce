//! Electron's archive format: four little-endian lengths, a tree of files as JSON, and their bytes.
//!
//! The `asar` crate's writer cannot keep an entry that is stored beside the archive, in
//! `app.asar.unpacked`, as the app's native modules are. Here the header is edited as plain JSON,
//! so all that is not changed stays.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::{Context, Result, ensure};
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};

/// The bytes before the header's JSON.
const PREFIX_BYTES: usize = 16;

/// The block size of `@electron/asar`.
const INTEGRITY_BLOCK_BYTES: usize = 4 << 20;

/// New contents, by their paths in the archive.
pub type Changes = BTreeMap<String, Vec<u8>>;

pub struct Archive {
    bytes: Vec<u8>,
    header: Value,
    /// Where in `bytes` each file is. Links and unpacked files are not here.
    packed: BTreeMap<String, std::ops::Range<usize>>,
}

impl Archive {
    pub fn parse(bytes: Vec<u8>) -> Result<Self> {
        let (mut header, data_start) = read_header(&bytes).context("it is not an asar archive")?;
        let mut packed = BTreeMap::new();
        for (path, entry) in packed_entries(&mut header) {
            let range = || {
                let offset: usize = entry["offset"].as_str()?.parse().ok()?;
                let start = data_start.checked_add(offset)?;
                let end = start.checked_add(entry["size"].as_u64()?.try_into().ok()?)?;
                (end <= bytes.len()).then_some(start..end)
            };
            let range =
                range().with_context(|| format!("it is damaged or cut short at {path:?}"))?;
            packed.insert(path, range);
        }
        Ok(Self { bytes, header, packed })
    }

    /// The whole archive, as it was read.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn file(&self, path: &str) -> Option<&[u8]> {
        self.packed.get(path).map(|range| &self.bytes[range.clone()])
    }

    pub fn files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.packed.iter().map(|(path, range)| (path.as_str(), &self.bytes[range.clone()]))
    }

    /// Writes the archive with `changes` applied. A path that is new must be at the top level.
    pub fn write_with(&self, changes: &Changes, out: &mut impl Write) -> Result<()> {
        let mut header = self.header.clone();
        for path in changes.keys().filter(|path| !self.packed.contains_key(*path)) {
            ensure!(!path.contains('/'), "{path} is not in the archive");
            header["files"][path] = json!({ "size": 0, "offset": "0" });
        }
        let (mut contents, mut offset) = (Vec::new(), 0);
        for (path, entry) in packed_entries(&mut header) {
            let content = match changes.get(&path) {
                Some(content) => {
                    entry["size"] = content.len().into();
                    entry["integrity"] = integrity(content);
                    content
                }
                None => self.file(&path).expect("parsing found every packed file"),
            };
            entry["offset"] = offset.to_string().into();
            offset += content.len();
            contents.push(content);
        }
        let mut text = serde_json::to_vec(&header)?;
        let length = u32::try_from(text.len())?;
        let padded = length.next_multiple_of(4);
        text.resize(padded as usize, 0);
        // These are two of Chromium's pickles. The first holds the size of the second.
        out.write_all([4, padded + 8, padded + 4, length].map(u32::to_le_bytes).as_flattened())?;
        out.write_all(&text)?;
        Ok(contents.into_iter().try_for_each(|content| out.write_all(content))?)
    }
}

/// The header, and where the files' offsets count from.
fn read_header(bytes: &[u8]) -> Option<(Value, usize)> {
    let (words, _) = bytes.get(..PREFIX_BYTES)?.as_chunks();
    let [first, header_size, _, length] =
        [0, 1, 2, 3].map(|i| u32::from_le_bytes(words[i]) as usize);
    let data_start = header_size.checked_add(8)?;
    let text = bytes.get(PREFIX_BYTES..data_start)?.get(..length)?;
    let header: Value = serde_json::from_slice(text).ok()?;
    (first == 4 && header["files"].is_object()).then_some((header, data_start))
}

/// Each entry whose bytes are in the archive, with its path. `serde_json` limits the depth.
fn packed_entries(folder: &mut Value) -> Vec<(String, &mut Value)> {
    let mut found = Vec::new();
    for (name, entry) in folder["files"].as_object_mut().into_iter().flatten() {
        if entry["files"].is_object() {
            let inner = packed_entries(entry).into_iter();
            found.extend(inner.map(|(path, entry)| (format!("{name}/{path}"), entry)));
        } else if entry["unpacked"] != true && entry.get("link").is_none() {
            found.push((name.clone(), entry));
        }
    }
    found
}

fn integrity(content: &[u8]) -> Value {
    json!({
        "algorithm": "SHA256",
        "hash": sha256(content),
        "blockSize": INTEGRITY_BLOCK_BYTES,
        "blocks": content.chunks(INTEGRITY_BLOCK_BYTES).map(sha256).collect::<Vec<_>>(),
    })
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(digest(&SHA256, bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn archive(header: &str, data: &str) -> Vec<u8> {
        let length = header.len() as u32;
        let prefix = [4, length + 8, length + 4, length].map(u32::to_le_bytes);
        [prefix.as_flattened(), header.as_bytes(), data.as_bytes()].concat()
    }

    #[test]
    fn a_damaged_archive_is_refused_or_can_be_written_again() {
        let header = r#"{"files":{"a":{"files":{"b":{"size":2,"offset":"1"}}},"c":{"link":"a"}}}"#;
        let whole = archive(header, "xyz");
        assert_eq!(Archive::parse(whole.clone()).unwrap().file("a/b"), Some(&b"yz"[..]));
        let changes = Changes::from([("new".to_owned(), b"text".to_vec())]);
        for at in 0..whole.len() {
            assert!(Archive::parse(whole[..at].to_vec()).is_err(), "cut at {at}");
            for byte in 0..=u8::MAX {
                let mut damaged = whole.clone();
                damaged[at] = byte;
                let Ok(parsed) = Archive::parse(damaged) else { continue };
                let mut written = Vec::new();
                parsed.write_with(&changes, &mut written).unwrap();
                let again = Archive::parse(written).unwrap();
                assert!(parsed.files().all(|(path, content)| again.file(path) == Some(content)));
            }
        }
    }

    #[test]
    fn an_entry_of_the_wrong_shape_is_refused() {
        let huge = format!(r#"{{"size":1,"offset":"{}"}}"#, usize::MAX);
        for entry in ["1", "[]", "null", r#"{"files":1}"#, r#"{"size":-1,"offset":"0"}"#, &huge] {
            let bytes = archive(&format!(r#"{{"files":{{"a":{entry}}}}}"#), "xyz");
            assert!(Archive::parse(bytes).is_err(), "{entry}");
        }
    }
}
