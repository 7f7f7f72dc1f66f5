//! One program for each safety claim, which must not compile. Those whose errors quote `core` are
//! `compile_fail` doc-tests instead, since that text depends on whether `rust-src` is installed.

// Not a `pass` case: with one of those, trybuild builds the whole library where a check would do.
mod allowed;

#[test]
fn each_safety_claim_is_a_compile_error() {
    trybuild::TestCases::new().compile_fail("cases/*.rs");
}
