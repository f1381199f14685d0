//! Random games of insertions, removals, reparenting and despawns on bad links, checked against a
//! model that shares no code with the plugin. `SOAK_SEEDS=0..5000` plays more of them.

mod game;
mod model;
mod play;
mod witness;

#[test]
fn random_games_converge_and_keep_their_secrets() {
    let seeds = std::env::var("SOAK_SEEDS").unwrap_or("0..24".into());
    let (first, end) = seeds.split_once("..").expect("SOAK_SEEDS must be like 0..100");
    let mut totals = witness::Totals::default();
    let fails = |seed: &u64| {
        let played = std::panic::AssertUnwindSafe(|| play::play(*seed, &mut totals));
        std::panic::catch_unwind(played).is_err()
    };
    let failed: Vec<_> = (first.parse().unwrap()..end.parse().unwrap()).filter(fails).collect();
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    println!("{totals:?}");
    assert!(totals.secrets > 0 && totals.calls > 0 && totals.parents > 0 && totals.rollbacks > 0);
}
