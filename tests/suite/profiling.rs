//! NVTX finds its tool through the environment, so this runs itself again under a tool of its own.
#![cfg(feature = "cuda")]

use std::process::Command;

use cuprim::nvtx_range;

const TOOL_VARIABLE: &str = "NVTX_INJECTION64_PATH";

#[test]
fn a_profiler_sees_nested_ranges_even_through_a_panic() {
    if std::env::var_os(TOOL_VARIABLE).is_some() {
        assert_eq!(nvtx_range("outer", || nvtx_range("a\0b {}", || 7)), 7);
        let panicking = || nvtx_range("panic", || std::panic::resume_unwind(Box::new(())));
        return assert!(std::panic::catch_unwind::<_, ()>(panicking).is_err());
    }
    let tool = concat!(env!("CARGO_TARGET_TMPDIR"), "/libnvtx_tool.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/suite/nvtx_tool.c");
    let compiled = Command::new("cc").args(["-shared", "-fPIC", source, "-o", tool]).status();
    assert!(compiled.unwrap().success());
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child.arg("profiling::").env(TOOL_VARIABLE, tool).output().unwrap();
    assert!(output.status.success());
    assert_eq!(String::from_utf8_lossy(&output.stderr), "(outer(a b {}))(panic)");
}
