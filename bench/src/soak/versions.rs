//! Checks that each client gets what its version of the game has, and nothing else.

use std::collections::BTreeMap;

use netrole::prelude::*;

use super::actors::{Balloon, Chunk, Emblem, Toasts, Unit};
use super::model::Model;

/// The calls on the balloon that each client must run, in order.
#[derive(Default)]
pub struct Celebrations(BTreeMap<ClientId, Vec<(u32, Option<Emblem>)>>);

impl Celebrations {
    pub fn celebrate(&mut self, server: &mut Server, model: &Model, serial: u32) {
        let ((id, _), emblem) = (server.iter::<Balloon>().next().unwrap(), Emblem::new(serial));
        let call = |balloon: &mut Balloon, cx: &mut Authority<Balloon>| {
            balloon.emblem = emblem;
            balloon.fanfare(cx, serial);
            balloon.toast(cx, emblem, serial);
        };
        server.with(id, call).unwrap();
        for (client, member) in &model.clients {
            let calls = [(3, None), (2, Some(emblem.as_of(member.version)))];
            let known = calls.into_iter().filter(|(since, _)| *since <= member.version);
            self.0.entry(*client).or_default().extend(known.map(|(_, emblem)| (serial, emblem)));
        }
    }

    pub fn check_at_rest(&self, server: &Server, client: &Client, version: u32) {
        let (me, Toasts(heard)) = (client.id().unwrap(), client.resource().unwrap());
        assert_eq!(server.version_of(me), Some(version), "the version of {me}");
        assert_eq!(heard, self.0.get(&me).unwrap_or(&Vec::new()), "the toasts on {me}");
        let (id, truth) = server.iter::<Balloon>().next().unwrap();
        let expected = (version >= 2).then(|| truth.emblem.as_of(version));
        assert_eq!(client.get(id).map(|it| it.emblem), expected, "the balloon on {me}");
    }
}

pub fn check_frame(client: &Client, version: u32) {
    let is_known = |emblem: &Emblem| emblem.as_of(version) == *emblem;
    for (id, unit) in client.iter::<Unit>() {
        let has_no_more = (version >= 2 || unit.rank == 0)
            && (version >= 3 || unit.pension == 0)
            && unit.banners.iter().chain([&unit.emblem, &unit.badge]).all(is_known);
        assert!(has_no_more, "version {version} has more of {id:?} than it knows");
    }
    let has_no_more = version >= 2
        || client.iter::<Balloon>().count() == 0
            && client.iter::<Chunk>().all(|(_, chunk)| chunk.moss == 0);
    assert!(has_no_more, "version {version} has what came later");
}

/// For a unit that a client must have as the server does.
pub fn check_unit(copy: &Unit, truth: &Unit, version: u32, is_owner: bool, is_dormant: bool) {
    let rank = if version >= 2 { truth.rank } else { 0 };
    let pension = if version >= 3 && is_owner { truth.pension } else { 0 };
    assert_eq!(
        (copy.rank, copy.pension, copy.emblem),
        (rank, pension, truth.emblem.as_of(version)),
        "what version {version} has of a unit"
    );
    let banners = truth.banners.iter().map(|emblem| emblem.as_of(version));
    assert!(banners.eq(copy.banners.iter().copied()), "the banners differ in version {version}");
    // An owner's write does not flush a dormant actor.
    assert!(
        is_dormant || copy.badge == truth.badge.as_of(version),
        "the badge in version {version}"
    );
}
