//! Rebuilds the crate when a file is added. The compiler tracks only the files already embedded.

fn main() {
    println!("cargo::rerun-if-changed=.");
}
