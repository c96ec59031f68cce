//! Adds HTML to a game's page.

/// The page with `html` inserted before the page's own scripts.
pub fn before_scripts(page: &[u8], html: &str) -> Vec<u8> {
    let (before, after) = page.split_at(first_script(page));
    [before, html.as_bytes(), after].concat()
}

/// The offset of a page's first script, or else of its end. Comments are skipped, and so is an
/// import map, which must come before any module.
fn first_script(page: &[u8]) -> usize {
    // Each byte stands for one character, so that offsets hold in a page that is not UTF-8.
    let ascii =
        |byte: &u8| if byte.is_ascii() { char::from(byte.to_ascii_lowercase()) } else { '?' };
    let text: String = page.iter().map(ascii).collect();
    let find = |what, from: usize| text[from..].find(what).map_or(text.len(), |at| from + at);
    let mut at = 0;
    loop {
        let (comment, script) = (find("<!--", at), find("<script", at));
        at = if comment < script {
            find("-->", comment)
        } else if text[script..find(">", script)].contains("importmap") {
            find("</script", script)
        } else {
            return script;
        };
    }
}

#[cfg(test)]
mod tests {
    use super::first_script;

    #[test]
    fn the_first_script_is_neither_commented_out_nor_an_import_map() {
        let from_there = |page: &'static str| &page[first_script(page.as_bytes())..];
        assert_eq!(from_there("<!doctype html>é<SCRIPT src=a>"), "<SCRIPT src=a>");
        assert_eq!(from_there("<!-- <script src=a> --><script src=b>"), "<script src=b>");
        assert_eq!(from_there("<script type=importmap>{}</script><script>"), "<script>");
        assert_eq!(from_there("<p>No scripts <!-- and no end"), "");
    }
}
