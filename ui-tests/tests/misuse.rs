//! Each misuse of the macros, with the error that it gets. `TRYBUILD=overwrite` renews the errors.

#[test]
fn each_misuse_is_an_error_at_the_right_place() {
    trybuild::TestCases::new().compile_fail("tests/misuse/*.rs");
}

#[rustversion::attr(not(stable(1.95)), ignore = "the compiler's wording changes between versions")]
#[test]
fn each_wrong_type_is_an_error_at_the_right_place() {
    trybuild::TestCases::new().compile_fail("tests/types/*.rs");
}
