//! Decides, when game code calls an RPC, whether it runs here and to whom it is sent.

use smallvec::SmallVec;

use super::{kind_for, seal};
use crate::interest::{Rules, Slot};
use crate::replication::{Call, CallForm, Host, Outgoing};
use crate::schema::{ClientId, Erased, Role};
use crate::wire::{Rule, Value, Version, Wire};
use crate::world::{
    Actor, Arguments, Cx, Error, Reply, ReplyError, RpcInfo, Target, World, owner_writes,
};

/// What a router does with a call that returns a value.
#[derive(Debug)]
pub enum Routed<R> {
    /// Run the body.
    Here,
    /// Return this.
    Away(Reply<R>),
}

struct Route {
    runs_here: bool,
    /// `Some` and empty on a client, whose only peer is the server.
    recipients: Option<Vec<ClientId>>,
}

pub(in crate::world) const UNKNOWN_HERE: &str =
    "it was added after the version of this client's schema";

const HERE: Route = Route { runs_here: true, recipients: None };

/// Which RPC a router is for. With this in place of a type parameter, routing is compiled once.
#[derive(Debug)]
pub struct Callee {
    actor: &'static str,
    method: &'static str,
    pub(in crate::world) rpc: usize,
}

impl Callee {
    /// The RPC at this place in the source. Its index differs if `#[cfg]` has removed an earlier one.
    pub const fn of<A: Actor>(ordinal: usize) -> Self {
        let mut rpc = 0;
        while A::METHODS.rpcs[rpc].ordinal != ordinal {
            rpc += 1;
        }
        Self { actor: A::NAME, method: A::METHODS.rpcs[rpc].info.name, rpc }
    }
}

impl Cx<'_> {
    /// Whether a router's `self` is this context's actor. If not, that is reported.
    pub(in crate::world) fn check_callee(&mut self, actor: &Erased, callee: &Callee) -> bool {
        let is_own = self.is_for(actor);
        if !is_own {
            let name = format!("{}::{}", callee.actor, callee.method);
            let reason = "it was called on another value than the context's actor";
            report_undeliverable(self.world, self.slot, name, reason);
        }
        is_own
    }

    fn route(&mut self, actor: &Erased, callee: &Callee) -> Option<Route> {
        if !self.check_callee(actor, callee) {
            return None;
        }
        route(self.world, self.slot, Some(actor), callee.rpc)
    }
}

/// Sends a call where it must go, and says whether the body also runs here.
pub fn send(actor: &Erased, mut cx: Cx, callee: &Callee, write: &dyn Fn(&mut Arguments)) -> bool {
    let Some(route) = cx.route(actor, callee) else { return false };
    let call = route.recipients.and_then(|recipients| {
        compose(cx.world, cx.slot, Some(actor), callee.rpc, recipients, write)
    });
    cx.world.outgoing.extend(call.map(Outgoing::Call));
    route.runs_here
}

/// Like [`send`], for a call that returns a value.
pub fn request<R: Wire<Q> + Send, Q: Copy + Send + Sync + 'static>(
    actor: &Erased,
    mut cx: Cx,
    callee: &Callee,
    rule: Rule<Q>,
    write: &dyn Fn(&mut Arguments),
) -> Routed<R> {
    let (route, rpc) = (cx.route(actor, callee), callee.rpc);
    if route.as_ref().is_some_and(|route| route.runs_here) {
        return Routed::Here;
    }
    let Some(call) = route
        .and_then(|route| compose(cx.world, cx.slot, Some(actor), rpc, route.recipients?, write))
    else {
        return Routed::Away(Reply::ready(Err(ReplyError::NotSent)));
    };
    Routed::Away(expect_reply(cx.world, call, rule))
}

/// Sends a call that has a result.
pub(in crate::world) fn expect_reply<R: Wire<Q> + Send, Q: Copy + Send + Sync + 'static>(
    world: &mut World,
    call: Call,
    rule: Rule<Q>,
) -> Reply<R> {
    let timeout = world.kind(call.slot).rpcs[call.rpc].reply_timeout.unwrap_or_default();
    let (tick, timeout) = (world.tick(), world.ticks_in(timeout));
    let peer = call.recipients.first().copied();
    let version = kind_for(world, call.slot, peer).version();
    let (reply, request) = world.replies.expect((rule, version), peer, tick, timeout);
    world.outgoing.push(Outgoing::Call(Call { request: Some(request), ..call }));
    reply
}

/// The call to send for one on an entity. None runs where it was made.
pub(in crate::world) fn call_entity(
    world: &mut World,
    slot: Slot,
    rpc: usize,
    write: &dyn Fn(&mut Arguments),
) -> Option<Call> {
    let reason = match (world.kind(slot).rpcs[rpc].target, world.is_server()) {
        (Target::Server, true) => "it goes to the server, so only a client can make it",
        (Target::Client | Target::Multicast, false) => {
            "it goes to clients, so only the server can make it"
        }
        _ => {
            let recipients = route(world, slot, None, rpc)?.recipients?;
            return compose(world, slot, None, rpc, recipients, write);
        }
    };
    report_undeliverable(world, slot, world.kind(slot).rpc_name(rpc), reason);
    None
}

/// What a method can return where it does not run.
#[diagnostic::on_unimplemented(
    message = "this method is skipped on simulated proxies, and `{Self}` has no `Default` to return there",
    note = "mark the method `#[simulated]` to run it everywhere, take an `Authority`, or return an `Option`"
)]
pub trait Skippable: Sized {
    /// The default.
    fn skipped() -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Default> Skippable for T {
    fn skipped() -> Self {
        Self::default()
    }
}

/// The result of a method that does not run here.
pub fn skipped<T: Skippable>() -> T {
    T::skipped()
}

fn route(world: &mut World, slot: Slot, actor: Option<&Erased>, rpc: usize) -> Option<Route> {
    let info = world.kind(slot).rpcs[rpc];
    let route = match world.moves.running() {
        _ if world.is_server() => route_on_server(world, slot, actor, info),
        _ if world.moves.is_replaying() => return None,
        _ if !world.client.control().steers()
            && info.target == Target::Server
            && world.actors[slot].role != Role::Authority =>
        {
            return None;
        }
        // The server's own run of the move makes the call, and this client hears of that.
        Some(running)
            if world.actors[slot].role != Role::Authority
                && !(info.skips_owner
                    && (running.client().is_some() || world.actors[slot].client.is_some())) =>
        {
            return None;
        }
        _ => route_on_client(world, slot, info),
    };
    route
        .map_err(|reason| report_undeliverable(world, slot, world.kind(slot).rpc_name(rpc), reason))
        .ok()
}

pub(in crate::world) fn report_undeliverable(
    world: &mut World,
    slot: Slot,
    rpc: String,
    reason: &'static str,
) {
    world.report(Error::Undeliverable { actor: world.actors[slot].id, rpc, reason });
}

fn route_on_server(
    world: &mut World,
    slot: Slot,
    actor: Option<&Erased>,
    info: RpcInfo,
) -> Result<Route, &'static str> {
    const ALREADY_SENT: &str = "the actor is temporary and has already been sent";
    if info.target == Target::Server {
        return Ok(HERE);
    }
    match actor {
        Some(actor) => world.note_pose(slot, world.codec(slot).pose(actor)),
        None => world.refresh_offset(slot),
    }
    let entry = &world.actors[slot];
    if info.target == Target::Client {
        let owner = entry.client.ok_or("the actor has no owner")?;
        let index = world.index_of(owner).map_err(|_| "its owner has left")?;
        if !world.is_recipient(slot, index) {
            let was_sent =
                entry.settings.temporary && world.server.watchers().finished(slot).contains(&owner);
            return Err(if was_sent {
                ALREADY_SENT
            } else {
                "the actor is not replicated to its owner"
            });
        }
        return Ok(Route { runs_here: false, recipients: Some(vec![owner]) });
    }
    let mut audience = world.audience(slot, entry.is_unreviewed());
    audience.retain(|client| !info.skips_owner || entry.client != Some(*client));
    if entry.settings.temporary
        && world.server.watchers().finished(slot).iter().any(|client| *client != ClientId::OBSERVER)
    {
        report_undeliverable(
            world,
            slot,
            format!("{}::{}", world.kind(slot).name, info.name),
            ALREADY_SENT,
        );
    }
    Ok(Route {
        runs_here: true,
        recipients: Some(audience).filter(|audience| !audience.is_empty()),
    })
}

fn route_on_client(world: &World, slot: Slot, info: RpcInfo) -> Result<Route, &'static str> {
    let entry = &world.actors[slot];
    let has_authority = entry.role == Role::Authority;
    match info.target {
        Target::Multicast => Ok(HERE),
        _ if has_authority && info.needs_authority => Err("the server does not share this actor"),
        _ if has_authority => Ok(HERE),
        _ if entry.client.is_none() => Err("this client does not own the actor"),
        Target::Client => Ok(HERE),
        Target::Server if world.client.is_cut_off() => Err("the connection has ended"),
        Target::Server => Ok(Route { runs_here: false, recipients: Some(Vec::new()) }),
    }
}

/// Leaves out the recipients whose version lacks the RPC, and returns the revisions of the others.
fn revisions(
    world: &mut World,
    (slot, rpc): (Slot, usize),
    recipients: &mut Vec<ClientId>,
) -> SmallVec<[Version; 2]> {
    let mut revisions = SmallVec::<[Version; 2]>::new();
    if world.server.members().has_older() {
        recipients.retain(|client| {
            let revision = world.revision_of(Some(*client));
            let is_known =
                world.kinds.at(world.actors[slot].kind, revision).rpc_number(rpc).is_some();
            if is_known && let Err(place) = revisions.binary_search(&revision) {
                revisions.insert(place, revision);
            }
            is_known
        });
    } else if world.kind(slot).rpc_number(rpc).is_some() {
        revisions.push(Version::NEWEST);
    }
    let reason = match world.kind(slot).rpcs[rpc].target {
        _ if !revisions.is_empty() => return revisions,
        Target::Multicast => return revisions,
        Target::Client => "it was added after the version of the game that the owner has",
        Target::Server => UNKNOWN_HERE,
    };
    report_undeliverable(world, slot, world.kind(slot).rpc_name(rpc), reason);
    revisions
}

/// Encodes a call for one revision. The values for the log come with it.
fn encode(
    world: &mut World,
    (slot, rpc): (Slot, usize),
    revision: Version,
    write: &dyn Fn(&mut Arguments),
) -> Option<(CallForm, Vec<Value>)> {
    let kind = world.kinds.at(world.actors[slot].kind, revision);
    let (number, is_reliable) = (kind.rpc_number(rpc)?, kind.rpcs[rpc].is_reliable);
    let mut arguments = Arguments::logged(world, kind.version());
    write(&mut arguments);
    let shown = arguments.take_shown();
    let arguments = seal(world, slot, rpc, is_reliable, arguments)?;
    Some((CallForm { revision, number, arguments }, shown))
}

fn compose(
    world: &mut World,
    slot: Slot,
    actor: Option<&Erased>,
    rpc: usize,
    mut recipients: Vec<ClientId>,
    write: &dyn Fn(&mut Arguments),
) -> Option<Call> {
    let (mut forms, mut shown) = (SmallVec::new(), None);
    for revision in revisions(world, (slot, rpc), &mut recipients) {
        let (form, values) = encode(world, (slot, rpc), revision, write)?;
        forms.push(form);
        shown = Some(values);
    }
    let (shown, is_reliable) = (shown?, world.kind(slot).rpcs[rpc].is_reliable);
    if !world.is_server() {
        owner_writes::queue_writes(world, slot, actor);
    }
    Some(Call {
        slot,
        actor: world.actors[slot].id,
        rpc,
        is_reliable,
        is_early: actor.is_some()
            && !world.actors[slot].has_begun
            && !world.actors[slot].is_doomed(),
        request: None,
        forms,
        shown,
        recipients,
        viewpoint: world.moves.viewpoint(),
        last_move: world.moves.saved().last_serial(),
    })
}
