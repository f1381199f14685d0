//! RPCs that return a value.

use netrole::prelude::*;
use netrole::sim::Sim;
use netrole::{Reply, ReplyError};

use crate::common::*;

#[derive(Actor, Default)]
struct Oracle;

#[methods]
impl Oracle {
    #[rpc(server, reliable, validate = is_polite, timeout = 8)]
    fn ask(&self, _cx: &mut Authority<Self>, question: String) -> Result<usize, String> {
        question.find('?').ok_or("that is no question".to_owned())
    }

    fn is_polite(&self, _cx: &mut Authority<Self>, question: &str) -> bool {
        !question.contains('!')
    }

    #[rpc(client, reliable)]
    fn where_are_you(&mut self, cx: &mut Cx<Self>) -> String {
        format!("{:?}", cx.net_mode())
    }
}

fn ask(
    sim: &mut Sim,
    client: ClientId,
    oracle: Id<Oracle>,
    question: &str,
) -> Reply<Result<usize, String>> {
    sim.client_mut(client).with(oracle, |oracle, cx| oracle.ask(cx, question.to_owned())).unwrap()
}

fn oracle() -> (Sim, ClientId, Id<Oracle>) {
    let (mut sim, [ann]) = game::<Oracle, 1>();
    let oracle = spawn_for(&mut sim, ann, Oracle);
    sim.settle().unwrap();
    (sim, ann, oracle)
}

#[test]
fn results_come_back_in_both_directions() {
    on_terrible_links(&Schema::new("test").with::<Oracle>(), |sim, [ann]| {
        let oracle = spawn_for(sim, ann, Oracle);
        let mut place =
            sim.server_mut().with(oracle, |oracle, cx| oracle.where_are_you(cx)).unwrap();
        sim.settle().unwrap();
        assert_eq!(place.poll(), Some(Ok("Client".to_owned())));
        let [mut good, mut bad] = ["why?", "so."].map(|question| ask(sim, ann, oracle, question));
        assert_eq!(good.poll(), None);
        sim.settle().unwrap();
        assert_eq!(
            (good.poll(), bad.poll()),
            (Some(Ok(Ok(3))), Some(Ok(Err("that is no question".to_owned()))))
        );
    });
}

#[test]
fn a_call_that_runs_here_has_its_result_at_once() {
    let (mut sim, _, oracle) = oracle();
    assert_eq!(
        sim.server_mut().with(oracle, |oracle, cx| oracle.ask(cx, "?".to_owned()).poll()),
        Ok(Some(Ok(Ok(0))))
    );
}

#[test]
fn a_refusal_fails_the_reply() {
    let (mut sim, ann, oracle) = oracle();
    let mut rude = ask(&mut sim, ann, oracle, "now!");
    sim.settle().unwrap();
    let mut late = ask(&mut sim, ann, oracle, "why?");
    sim.server_mut().destroy(oracle).unwrap();
    sim.settle().unwrap();
    assert_eq!(
        (rude.poll(), late.poll()),
        (Some(Err(ReplyError::Refused)), Some(Err(ReplyError::Refused)))
    );
}

#[test]
fn silence_fails_the_reply_on_time() {
    let (mut sim, ann, oracle) = oracle();
    sim.set_link(ann, cut());
    let mut reply = ask(&mut sim, ann, oracle, "why?");
    sim.run(235);
    assert_eq!(reply.poll(), None);
    sim.run(10);
    assert_eq!(reply.poll(), Some(Err(ReplyError::TimedOut)));
}

#[test]
fn a_disconnect_fails_the_replies_of_both_ends() {
    let (mut sim, ann, oracle) = oracle();
    let mut up = ask(&mut sim, ann, oracle, "why?");
    let mut down = sim.server_mut().with(oracle, |oracle, cx| oracle.where_are_you(cx)).unwrap();
    sim.server_mut().kick(ann, "").unwrap();
    sim.settle().unwrap();
    assert_eq!(
        (up.poll(), down.poll()),
        (Some(Err(ReplyError::Disconnected)), Some(Err(ReplyError::Disconnected)))
    );
    assert_eq!(ask(&mut sim, ann, oracle, "why?").poll(), Some(Err(ReplyError::NotSent)));
}
