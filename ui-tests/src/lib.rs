//! Compiles and runs the examples in the README and the manual.

macro_rules! pages {
    ($($page:ident: $path:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../../", $path))]
        mod $page {}
    )*};
}

// The tutorial's blocks are one program, which `build.rs` puts together.
pages! {
    readme: "README.md",
    actors: "docs/actors.md",
    bevy: "docs/bevy.md",
    bevy_migration: "docs/bevy-migration.md",
    bevy_prediction: "docs/bevy-prediction.md",
    conditions: "docs/conditions.md",
    debugging: "docs/debugging.md",
    deployment: "docs/deployment.md",
    drivers: "docs/drivers.md",
    levels: "docs/levels.md",
    lifecycle: "docs/lifecycle.md",
    logins: "docs/logins.md",
    methods: "docs/methods.md",
    operations: "docs/operations.md",
    ownership: "docs/ownership.md",
    patches: "docs/patches.md",
    prediction: "docs/prediction.md",
    replays: "docs/replays.md",
    rollback: "docs/rollback.md",
    saves: "docs/saves.md",
    sessions: "docs/sessions.md",
    smoothing: "docs/smoothing.md",
    testing: "docs/testing.md",
    web: "docs/web.md",
    wire: "docs/wire.md",
}
