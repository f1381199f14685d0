//! One game in three builds, each written as its author would have.

use std::collections::BTreeMap;

use netrole::prelude::*;

use crate::common::*;

pub mod v1 {
    use super::*;

    #[derive(Wire, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
    pub enum Tool {
        #[default]
        Hand,
        Axe(u8),
    }

    #[derive(Wire, Clone, Debug, Default, PartialEq)]
    pub struct Look {
        pub hair: u8,
        pub hat: u8,
    }

    #[derive(Actor, Default)]
    #[actor(predicted)]
    pub struct Pawn {
        #[replicate(location, predict, interpolate, quantize(step = 0.01))]
        pub at: [f32; 2],
        #[replicate]
        pub health: u8,
        #[replicate]
        pub tool: Tool,
        #[replicate(if = "net.owner")]
        pub bag: BTreeMap<Tool, u8>,
        #[replicate(from = owner)]
        pub look: Look,
        #[replicate(from = owner)]
        pub aim: u8,
    }

    #[methods]
    impl Pawn {
        #[rpc(server, predicted, forward, missing = repeat, wait = 0)]
        pub fn walk(&mut self, _: &mut Cx<Self>, stick: i8) {
            self.at[0] += f32::from(stick) / 4.0;
        }

        #[rpc(server, predicted, forward, missing = default, wait = 0)]
        pub fn swing(&mut self, _: &mut Cx<Self>, tool: Tool, force: u8) {
            self.at[1] += f32::from(force) * f32::from(tool != Tool::Hand);
        }

        #[rpc(server, reliable)]
        pub fn swap(&mut self, _: &mut Authority<Self>, tool: Tool) -> Tool {
            std::mem::replace(&mut self.tool, tool)
        }

        #[rpc(client, reliable)]
        pub fn choose(&mut self, cx: &mut Cx<Self>, tool: Tool, hat: u8) -> Look {
            note(cx, format!("{tool:?}"));
            Look { hair: 7, hat }
        }

        #[rpc(multicast, unreliable)]
        pub fn flash(&mut self, cx: &mut Cx<Self>, tool: Tool, times: u8) {
            note(cx, format!("{tool:?} x{times}"));
        }
    }

    #[derive(Actor, Default)]
    pub struct Tile {
        #[replicate]
        pub height: u8,
        #[replicate]
        pub buried: Vec<Tool>,
    }

    #[derive(Actor, Default)]
    #[actor(remote_role = none)]
    pub struct Warden(#[replicate] pub u8);

    pub fn schema() -> Schema {
        Schema::new("island").with::<Pawn>().with::<Tile>().with::<Warden>()
    }
}

pub mod v3 {
    use super::*;

    #[derive(Wire, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
    pub enum Tool {
        #[default]
        Hand,
        #[wire(since = 2, fallback = Self::Axe(1))]
        Saw,
        Axe(u8),
        #[wire(since = 3, fallback = Self::Saw)]
        Chainsaw {
            fuel: u16,
        },
    }

    #[derive(Wire, Clone, Debug, Default, PartialEq)]
    pub struct Look {
        pub hair: u8,
        #[wire(since = 2, fallback = 4)]
        pub beard: u8,
        pub hat: u8,
    }

    #[derive(Actor, Default)]
    #[actor(predicted)]
    pub struct Pawn {
        #[replicate(since = 2, if = "net.owner")]
        pub hunger: u16,
        #[replicate(location, predict, interpolate, quantize(step = 0.01))]
        pub at: [f32; 2],
        #[replicate]
        pub health: u8,
        #[replicate(since = 3)]
        pub title: String,
        #[replicate]
        pub tool: Tool,
        #[replicate(if = "net.owner")]
        pub bag: BTreeMap<Tool, u8>,
        #[replicate(since = 2, from = owner)]
        pub mood: u8,
        #[replicate(from = owner)]
        pub look: Look,
        #[replicate(from = owner)]
        pub aim: u8,
    }

    #[methods]
    impl Pawn {
        #[rpc(server, predicted, since = 2)]
        pub fn dash(&mut self, _: &mut Cx<Self>) {
            self.at[0] += 100.0;
        }

        #[rpc(client, reliable, since = 2)]
        pub fn warn(&mut self, cx: &mut Cx<Self>) -> bool {
            note(cx, "warned");
            true
        }

        #[rpc(server, predicted, forward, missing = repeat, wait = 0)]
        pub fn walk(&mut self, _: &mut Cx<Self>, stick: i8) {
            self.at[0] += f32::from(stick) / 4.0;
        }

        #[rpc(server, predicted, forward, missing = default, wait = 0)]
        pub fn swing(&mut self, _: &mut Cx<Self>, tool: Tool, force: u8) {
            self.at[1] += f32::from(force) * f32::from(tool != Tool::Hand);
        }

        #[rpc(multicast, reliable, since = 3)]
        pub fn cheer(&mut self, cx: &mut Cx<Self>) {
            note(cx, "cheered");
        }

        #[rpc(server, reliable)]
        pub fn swap(&mut self, _: &mut Authority<Self>, tool: Tool) -> Tool {
            std::mem::replace(&mut self.tool, tool)
        }

        #[rpc(server, reliable, since = 2)]
        pub fn eat(&mut self, _: &mut Authority<Self>) {
            self.hunger = 0;
        }

        #[rpc(client, reliable)]
        pub fn choose(&mut self, cx: &mut Cx<Self>, tool: Tool, hat: u8) -> Look {
            note(cx, format!("{tool:?}"));
            Look { hair: 7, beard: 9, hat }
        }

        #[rpc(multicast, unreliable)]
        pub fn flash(&mut self, cx: &mut Cx<Self>, tool: Tool, times: u8) {
            note(cx, format!("{tool:?} x{times}"));
        }
    }

    #[derive(Actor, Default)]
    pub struct Tile {
        #[replicate(since = 2)]
        pub moss: u8,
        #[replicate]
        pub height: u8,
        #[replicate(since = 3, if = "net.initial")]
        pub seed: u8,
        #[replicate]
        pub buried: Vec<Tool>,
    }

    /// Its name comes first, so it renumbers the others.
    #[derive(Actor, Default)]
    #[actor(since = 2)]
    pub struct Boar(#[replicate] pub u8);

    #[derive(Actor, Default)]
    #[actor(remote_role = none)]
    pub struct Spawner(#[replicate] pub String);

    pub fn schema() -> Schema {
        let schema = Schema::new("island").version(3).accept_since(1);
        schema.with::<Pawn>().with::<Tile>().with::<Boar>().with::<Spawner>()
    }
}
