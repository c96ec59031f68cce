//! Errors as text for people.

use std::fmt::Display;

/// An error's text with a capital and a full stop, for places that show it by itself.
pub fn sentence(error: impl Display) -> String {
    let text = error.to_string();
    let (first, rest) = text.split_at(text.ceil_char_boundary(1));
    format!("{}{}.", first.to_uppercase(), rest.trim_end_matches('.'))
}
