//! Compiles the Noita Together schema, with no need for `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    prost_build::Config::new().compile_fds(protox::compile(["noita.proto"], ["proto"])?)?;
    Ok(())
}
