//! The type whose relevancy the random game models.

use netrole::prelude::*;

pub fn check(stamp: u32) -> u32 {
    stamp.wrapping_mul(0x9e37_79b9)
}

/// The serial numbers of the calls that a client has run.
#[derive(Default)]
pub struct Heard(pub Vec<u32>);

#[derive(Actor, Default)]
#[actor(cull_distance = 30.0)]
pub struct Unit {
    #[replicate]
    pub stamp: u32,
    #[replicate(location, quantize(step = 1))]
    pub position: [f32; 2],
    #[replicate(if = "net.owner", reset)]
    pub secret: u32,
    #[replicate(if = "net.in_group(1u8)", reset)]
    pub plan: u32,
    #[replicate]
    pub list: Vec<u8>,
    #[replicate(from = owner)]
    pub aim: u8,
    #[replicate]
    pub check: u32,
    pub last_order: u32,
}

#[methods]
impl Unit {
    #[rpc(multicast, reliable)]
    pub fn shout(&mut self, cx: &mut Cx<Self>, serial: u32, stamp: u32) {
        assert!(self.stamp >= stamp, "call {serial} sees {:?} as it was before the call", cx.id());
        cx.resource_mut::<Heard>().into_iter().for_each(|heard| heard.0.push(serial));
    }

    #[rpc(client, reliable)]
    pub fn tell(&mut self, cx: &mut Cx<Self>, serial: u32, stamp: u32) {
        self.shout(cx, serial, stamp);
    }

    #[rpc(server, reliable)]
    pub fn order(&mut self, cx: &mut Authority<Self>, caller: ClientId, serial: u32) {
        assert_eq!(cx.owner(), Some(caller));
        assert_ne!(std::mem::replace(&mut self.last_order, serial), serial);
    }
}
