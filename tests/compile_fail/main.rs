//! One program for each safety claim, which must not compile.

#[test]
fn each_safety_claim_is_a_compile_error() {
    let cases = trybuild::TestCases::new();
    // A passing case makes trybuild build rather than check, which constant assertions need.
    cases.pass("compile_fail/allowed.rs");
    cases.compile_fail("compile_fail/cases/*.rs");
}
