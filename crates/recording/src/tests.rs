use std::fs::{self, File};
use std::io::Cursor;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use thinwire_native::{GameSpec, GameText, RecordingEntry};

use crate::*;

fn start(recordings: &Recordings, room: &str) -> Recorder {
    let declaration = r#"{"motion":{"x":{"position":1}}}"#.into();
    let game = GameText { name: "../race".into(), declaration, source: None };
    recordings.native(room, &GameSpec::new(game).unwrap())
}

/// It does not compress, so it takes about `bytes` on disk.
fn noise(player: u32, bytes: usize) -> RecordingEntry {
    let batch = std::iter::repeat_with(rand::random::<u8>).take(bytes).collect();
    RecordingEntry::Batch { time: Duration::ZERO, player, batch }
}

/// The senders of a file's batches, and whether it is cut.
fn read(bytes: &[u8]) -> anyhow::Result<(Vec<u32>, bool)> {
    let (mut reader, mut players) = (Reader::new(Cursor::new(bytes.to_vec()))?, Vec::new());
    while let Some(Entry::Batch { player, .. }) = reader.entry()? {
        players.push(player);
    }
    Ok((players, reader.is_cut()))
}

fn rooms(data: &Path) -> Vec<String> {
    let room = |listed: RecordingFile| Reader::open(&listed.path).unwrap().header.room;
    list(data).unwrap().into_iter().map(room).collect()
}

fn used(data: &Path) -> u64 {
    list(data).unwrap().iter().map(|listed| listed.bytes).sum()
}

async fn until_over(bytes: u64, data: &Path) {
    let started = Instant::now();
    while used(data) <= bytes {
        assert!(started.elapsed() < Duration::from_secs(30), "nothing was written");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

#[tokio::test]
async fn a_file_cut_at_any_byte_gives_all_that_was_flushed_before() {
    let data = tempfile::tempdir().unwrap();
    let recorder = start(&Recordings::new(data.path(), 1 << 30), "A/B");
    (0..5).for_each(|player| recorder.native(noise(player, 20)));
    until_over(0, data.path()).await;
    let flushed = used(data.path()) as usize;
    (5..10).for_each(|player| recorder.native(noise(player, 20)));
    recorder.finish().await;

    let [file] = &list(data.path()).unwrap()[..] else { panic!("there should be one file") };
    assert!(file.name.starts_with("___race-A_B-"), "{}", file.name);
    let mut whole = fs::read(&file.path).unwrap();
    assert_eq!(read(&whole).unwrap(), ((0..10).collect(), false));
    for cut in 0..whole.len() {
        let Ok((players, is_cut)) = read(&whole[..cut]) else {
            assert!(cut < flushed, "{cut}");
            continue;
        };
        assert!(is_cut && players.iter().copied().eq(0..players.len() as u32), "{cut}");
        assert!(cut < flushed || players.len() >= 5, "{cut}");
    }
    // A power cut can leave zeros where the last write was to go.
    let zeroed = [&whole[..flushed], &[0; 100]].concat();
    assert_eq!(read(&zeroed).unwrap(), ((0..5).collect(), true));
    *whole.last_mut().unwrap() ^= 1;
    assert!(format!("{:#}", read(&whole).unwrap_err()).contains("checksum"));
}

#[tokio::test]
async fn the_oldest_that_have_ended_make_room_and_nothing_else_does() {
    let data = tempfile::tempdir().unwrap();
    let (data, cap) = (data.path(), 35_000);
    let recordings = Recordings::new(data, cap);
    let age = |seconds| {
        let file = File::options().append(true).open(&list(data).unwrap()[0].path).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
    };
    let open = start(&recordings, "open");
    open.native(noise(1, 10_000));
    until_over(0, data).await;
    age(1);
    let notes = data.join("recordings/notes.txt");
    fs::write(&notes, [0; 50_000]).unwrap();
    for (seconds, room) in (2..).zip(["first", "second", "third"]) {
        let recorder = start(&recordings, room);
        recorder.native(noise(1, 10_000));
        recorder.finish().await;
        age(seconds);
    }
    start(&recordings, "empty").finish().await;
    assert_eq!(rooms(data), ["third", "second", "open"]);

    // One that could never fit ends, and deletes nothing in vain.
    open.native(noise(2, 30_000));
    open.finish().await;
    assert_eq!(rooms(data), ["third", "second", "open"]);
    assert_eq!(read(&fs::read(&list(data).unwrap()[2].path).unwrap()).unwrap(), (vec![1], true));

    // A later server counts what it finds.
    let later = start(&Recordings::new(data, cap), "later");
    later.native(noise(1, 20_000));
    later.finish().await;
    assert_eq!(rooms(data), ["later", "third"]);
    assert!(used(data) <= cap && notes.exists());
}

#[tokio::test]
async fn a_recording_that_outruns_the_disk_ends_and_leaves_no_gap() {
    let data = tempfile::tempdir().unwrap();
    let recorder = start(&Recordings::new(data.path(), 1 << 30), "A");
    recorder.native(noise(1, 20));
    until_over(0, data.path()).await;
    let batch = vec![0; format::MAX_LINE_BYTES].into();
    recorder.native(RecordingEntry::Batch { time: Duration::ZERO, player: 2, batch });
    recorder.native(noise(3, 20));
    recorder.finish().await;
    let file = fs::read(&list(data.path()).unwrap()[0].path).unwrap();
    assert_eq!(read(&file).unwrap(), (vec![1], true));
}

#[test]
fn what_a_later_release_adds_is_skipped_and_a_later_version_refused() {
    let open = |text: &str| Reader::new(Cursor::new(zstd::encode_all(text.as_bytes(), 0).unwrap()));
    let header = r#"{"thinwireRecording":1,"kind":"noita","room":"r","started":0,"more":1}"#;
    let mut reader =
        open(&format!("{header}\n{{\"type\":\"chat\"}}\n{{\"type\":\"move\"}}\n")).unwrap();
    assert!(matches!(reader.entry(), Ok(Some(Entry::Unknown))));
    assert_eq!(reader.entry().unwrap_err().to_string(), "line 3 is damaged");

    let refusal = |text| open(text).err().unwrap().to_string();
    assert!(refusal("{\"thinwireRecording\":3}\n").starts_with("a newer Thinwire wrote it"));
    assert_eq!(refusal("{\"frames\":[]}\n"), "it is not a Thinwire recording");
}

proptest! {
    #![proptest_config(Config { cases: 1000, failure_persistence: None, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

    #[test]
    fn a_damaged_line_is_named_or_read_and_spoils_no_other(
        at: Index, byte in select(&b"\"\\{}[,:09-=Az/\xff"[..]),
    ) {
        let header = r#"{"thinwireRecording":1,"kind":"relay","room":"r","started":0,"game":"g","declaration":{"motion":{"x":{"position":0.1},"ducks":"flag"}}}"#;
        let sound = r#"{"type":"batch","t":5,"player":1,"batch":"lQclSg=="}"#;
        let mut damaged = sound.as_bytes().to_vec();
        *at.get_mut(&mut damaged) = byte;
        let text = [header.as_bytes(), sound.as_bytes(), &damaged, sound.as_bytes()].join(&b'\n');
        let reader = Reader::new(Cursor::new(zstd::encode_all(&text[..], 0)?)).unwrap();
        let mut movement = MovementReader::new(reader).unwrap();

        let mut batches: Vec<_> = std::iter::from_fn(|| movement.batch().transpose()).collect();
        let (last, first) = (batches.pop().unwrap().unwrap(), batches.remove(0).unwrap());
        prop_assert_eq!((first.t, first.dense), (last.t, last.dense));
        if let Some(Err(error)) = batches.pop() {
            prop_assert_eq!(error.to_string(), "line 3 is damaged");
        }
    }
}
