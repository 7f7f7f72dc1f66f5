//! One program for each safety claim, which must not compile. Those whose errors quote `core` are
//! `compile_fail` doc-tests instead, since that text depends on whether `rust-src` is installed.

#[test]
fn each_safety_claim_is_a_compile_error() {
    let cases = trybuild::TestCases::new();
    cases.pass("compile_fail/allowed.rs");
    cases.compile_fail("compile_fail/cases/*.rs");
}
