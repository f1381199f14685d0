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

#[test]
fn one_mistake_gives_one_error() {
    for entry in ["tests/misuse", "tests/types", "renamed/tests/misuse"]
        .into_iter()
        .flat_map(|folder| std::fs::read_dir(folder).unwrap())
    {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "stderr") {
            let text = std::fs::read_to_string(&path).unwrap();
            let errors = text
                .lines()
                .filter(|line| line.starts_with("error") || line.starts_with("warning"))
                .count();
            assert_eq!(errors, if path.ends_with("several.stderr") { 6 } else { 1 }, "{path:?}");
        }
    }
}
