//! Holds what nodes send each other to the fixtures of the present version.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use thinwire_cluster::wire::{VERSION, decode, encode};

const ADVICE: &str = "nodes of two releases would misread each other. Raise \
    thinwire_cluster::wire::VERSION, keep the old fixtures, and write new ones with WRITE_FIXTURES=1";

/// Checks that the samples encode to the lines of `tests/fixtures/vVERSION/NAME.hex`, and back.
///
/// `T` must encode as an enum. Every variant needs a sample, so that adding one fails too.
pub fn assert_golden<T: Serialize + DeserializeOwned>(
    name: &str,
    samples: impl IntoIterator<Item = T>,
) {
    let encoded: Vec<_> = samples.into_iter().map(|sample| encode(&sample)).collect();
    let lines: String = encoded.iter().map(|bytes| hex::encode(bytes) + "\n").collect();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/v{VERSION}"));
    let file = folder.join(format!("{name}.hex"));
    if std::env::var_os("WRITE_FIXTURES").is_some() && !file.exists() {
        std::fs::create_dir_all(folder).unwrap();
        std::fs::write(&file, &lines).unwrap();
    }
    assert_eq!(lines, std::fs::read_to_string(file).expect(ADVICE), "{name}: {ADVICE}");

    for bytes in &encoded {
        assert_eq!(encode(&decode::<T>(bytes).unwrap()), bytes, "{name} does not decode as it was");
    }
    let sampled: BTreeSet<_> = encoded.iter().map(|bytes| bytes[0]).collect();
    // A variant that exists either decodes from its tag alone, or runs out of bytes.
    let exists = |tag: &u8| {
        matches!(
            postcard::from_bytes::<T>(&[*tag]),
            Ok(_) | Err(postcard::Error::DeserializeUnexpectedEnd)
        )
    };
    assert_eq!(sampled, (0..128).filter(exists).collect(), "{name} has a new variant: {ADVICE}");
}
