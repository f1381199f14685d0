//! The scene `game`, with fewer clients so that it is quick.

use netrole::ServerConfig;
use netrole_arena::{Network, measure_game};

#[test]
fn the_game_converges_on_a_budget_that_is_sometimes_short() {
    let game = measure_game(24, Network::Mixed, ServerConfig::default(), 150).unwrap();
    assert!(game.deaths > 0, "nobody fought: {game:?}");
    assert!(game.short_share > 0.0, "the budget was never short: {game:?}");
    assert!(game.short_share < 0.25, "the budget was often short: {game:?}");
}

#[test]
fn threads_change_nothing_in_the_game() {
    let [serial, parallel] = [false, true].map(|is_parallel| {
        let config = ServerConfig::default().parallel(is_parallel);
        let game = measure_game(12, Network::Mixed, config, 150).unwrap();
        (game.figures.join_bytes, game.figures.bytes, game.deaths)
    });
    assert_eq!(serial, parallel);
}
