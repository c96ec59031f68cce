//! Ranks and pages across sorted shards, without merging them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::shard::{Entry, Shard};

/// Skipping this many entries one by one costs less than another search of every shard.
const SKIP_ONE_BY_ONE: usize = 512;

/// One more than the number of entries with a better score.
pub fn rank(shards: &[&Shard], key: f64) -> usize {
    let better = |shard: &&Shard| shard.partition(0..shard.len(), |entry| entry.key < key);
    1 + shards.iter().map(better).sum::<usize>()
}

/// Up to `limit` entries after the `offset` best, each with its rank.
pub fn page<'a>(shards: &[&'a Shard], offset: usize, limit: usize) -> Vec<(usize, Entry<'a>)> {
    let starts = seek(shards, offset);
    let skipped: usize = starts.iter().sum();
    let head = |shard: usize, index| Some(Reverse((shards[shard].get(index)?, shard, index)));
    let mut heads: BinaryHeap<_> =
        starts.iter().enumerate().filter_map(|(shard, index)| head(shard, *index)).collect();
    let merged = std::iter::from_fn(|| {
        let Reverse((entry, shard, index)) = heads.pop()?;
        heads.extend(head(shard, index + 1));
        Some(entry)
    });
    let mut page: Vec<(usize, Entry)> = Vec::new();
    for entry in merged.skip(offset - skipped).take(limit) {
        let rank = match page.last() {
            None => rank(shards, entry.key),
            Some((rank, previous)) if previous.key == entry.key => *rank,
            Some(_) => offset + page.len() + 1,
        };
        page.push((rank, entry));
    }
    page
}

/// For each shard, how many of its entries are among the best n of all, for an n just short of
/// `offset`.
///
/// This is quickselect. Each shard is a random sample of the whole, so the entry that lies as far
/// through its shard's window as the target does through all windows is a close pivot.
fn seek(shards: &[&Shard], offset: usize) -> Vec<usize> {
    let mut windows: Vec<Range<usize>> = shards.iter().map(|shard| 0..shard.len()).collect();
    loop {
        let missing = offset - windows.iter().map(|window| window.start).sum::<usize>();
        let open: usize = windows.iter().map(Range::len).sum();
        if missing >= open {
            return windows.iter().map(|window| window.end).collect();
        }
        if missing <= SKIP_ONE_BY_ONE {
            return windows.iter().map(|window| window.start).collect();
        }
        let widest = (0..shards.len()).max_by_key(|shard| windows[*shard].len());
        let widest = widest.expect("some window is open");
        let Range { start, end } = windows[widest];
        let pivot_index = start + ((end - start) as u64 * missing as u64 / open as u64) as usize;
        let pivot = shards[widest].get(pivot_index).expect("it is within the window");
        let split = |(shard, window): (&&Shard, &Range<usize>)| {
            shard.partition(window.clone(), |entry| *entry < pivot)
        };
        let splits: Vec<_> = shards.iter().zip(&windows).map(split).collect();
        if splits.iter().sum::<usize>() < offset {
            windows.iter_mut().zip(splits).for_each(|(window, split)| window.start = split);
            windows[widest].start += 1;
        } else {
            windows.iter_mut().zip(splits).for_each(|(window, split)| window.end = split);
        }
    }
}

#[cfg(test)]
mod tests {
    use thinwire_rollback::Random;

    use super::*;

    #[test]
    fn every_page_and_rank_is_that_of_one_sorted_list() {
        let users: Vec<_> = (0..5000).map(|user| user.to_string()).collect();
        for (seed, distinct_scores) in [(1, 1), (2, 7), (3, 100_000)] {
            let mut random = Random::for_frame(seed, 0);
            let (mut all, mut parts) = (Vec::new(), vec![Vec::new(); 40]);
            for user in &users {
                let (key, since) = (random.below(distinct_scores).into(), random.below(9).into());
                all.push(Entry { key, since, user: user.as_bytes(), name: b"" });
                // Shards of very different sizes, and one that stays empty.
                let bound = 1 + random.below(39);
                parts[random.below(bound) as usize].extend(all.last());
            }
            all.sort();
            let decoded = |part| Shard::decode(Shard::encode(part)).unwrap();
            let shards: Vec<_> = parts.into_iter().map(decoded).collect();
            let shards: Vec<_> = shards.iter().collect();
            let ranked = |it: &Entry| 1 + all.partition_point(|other| other.key < it.key);
            for offset in (0..5100).step_by(37).chain([4999, 5000, u32::MAX as usize]) {
                let expected = all.iter().skip(offset).take(20).map(|it| (ranked(it), *it));
                assert_eq!(page(&shards, offset, 20), expected.collect::<Vec<_>>(), "at {offset}");
            }
        }
    }
}
