//! Compresses one message, by section 7.2.1 of RFC 7692.

use std::cell::RefCell;

use zlib_rs::{Deflate, DeflateFlush};

use super::{FLUSH_MARKER, WINDOW_BITS};

thread_local! {
    /// A compressor takes over 300 KiB. This one is reset for each message, so rooms can share it.
    static DEFLATE: RefCell<Deflate> = RefCell::new(Deflate::new(1, false, WINDOW_BITS));
}

/// Compresses a message at a zlib `level`, and returns the frame's payload. It may refer back into
/// `dictionary`, which must be a suffix of what its receivers have inflated so far.
pub fn deflate(level: i32, dictionary: &[u8], message: &[u8]) -> Vec<u8> {
    DEFLATE.with_borrow_mut(|stream| {
        stream.reset();
        stream.set_level(level).expect("the level is from 0 to 9");
        if !dictionary.is_empty() {
            stream
                .set_dictionary(dictionary)
                .expect("a raw stream takes a dictionary at its start");
        }
        // The bound has room for a zlib header and checksum, which is more than the flush needs.
        let mut out = vec![0; zlib_rs::compress_bound(message.len()) + FLUSH_MARKER.len()];
        stream.compress(message, &mut out, DeflateFlush::SyncFlush).expect("the stream is new");
        out.truncate(stream.total_out() as usize - FLUSH_MARKER.len());
        out
    })
}
