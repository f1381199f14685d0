//! Where two features meet, in ways that the soak has found.

use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use crate::common::*;

#[derive(Actor, Default)]
struct Foot;

#[methods]
impl Foot {
    #[rpc(server, predicted)]
    fn kick(&mut self, cx: &mut Cx<Self>, ball: Id<Ball>) {
        if cx.authority().is_none() {
            cx.get_mut(ball).unwrap().x += 1;
        }
    }
}

#[derive(Actor, Default)]
#[actor(predicted)]
struct Ball {
    #[replicate(predict)]
    x: u32,
    #[replicate]
    colour: u8,
}

#[test]
fn a_level_actors_first_update_does_not_confirm_what_was_predicted_of_it() {
    let schema = Schema::new("pitch").with::<Foot>().with::<Ball>();
    let (mut sim, [ann]) = game_with(&schema, ServerConfig::default(), Link::new().rtt(ms(200)), 0);
    let (foot, ball) =
        (spawn_for(&mut sim, ann, Foot), sim.server_mut().place(1, Ball::default()).unwrap());
    sim.client_mut(ann).place(1, Ball::default()).unwrap();
    sim.settle().unwrap();
    sim.client_mut(ann).with(foot, |foot, cx| foot.kick(cx, ball)).unwrap();
    edit(&mut sim, ball).colour = 1;
    sim.run(90);
    assert_eq!(copy(&sim, ann, ball).x, 0);
}
