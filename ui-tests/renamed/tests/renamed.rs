//! All generated code goes through `crate = path`.

use net::sim::{Link, Sim};
use net::{Actor, ClientId, Id, Schema, Server, ServerConfig};

fn game<A: Actor>() -> (Sim, ClientId, Id<A>) {
    let mut sim =
        Sim::new(Server::new(&Schema::new("test").with::<A>(), ServerConfig::default()), 0);
    let ann = sim.connect(Link::new()).unwrap();
    let actor = sim.server_mut().spawn(A::default());
    sim.server_mut().set_owner(actor, ann).unwrap();
    sim.settle().unwrap();
    (sim, ann, actor)
}

/// Uses each part of the macros that generates a path.
macro_rules! suite {
    ($test:ident, $($path:tt)*) => {
        #[test]
        fn $test() {
            use net::{Authority, Cx};

            trait Named {}

            #[derive($($path)*::Wire, Clone, Debug, Default, PartialEq)]
            #[wire(crate = $($path)*)]
            enum Mode {
                #[default]
                Idle,
                Firing(#[wire(quantize(step = 0.5))] f32),
            }

            #[derive($($path)*::Wire)]
            #[wire(crate = $($path)*)]
            struct Tree<T>(T, #[wire(max_len = 4)] Vec<Tree<T>>);

            #[derive($($path)*::Actor, Default)]
            #[actor(crate = $($path)*)]
            struct Body {
                #[replicate(location, interpolate, rewind, predict)]
                position: [f32; 2],
                #[replicate(interpolate, quantize(angle, bits = 8))]
                yaw: f32,
            }

            #[derive($($path)*::Actor, Default)]
            #[actor(lifespan = 60, crate = $($path)*, remote_role = autonomous, implements(Named))]
            struct Pawn {
                #[replicate(flatten)]
                body: Body,
                #[replicate(state, notify = changed, if = "net.owner")]
                mode: Mode,
                #[replicate(from = owner, validate = is_short, serde)]
                name: String,
                events: Vec<&'static str>,
            }

            impl Named for Pawn {}

            #[$($path)*::methods(crate = $($path)*)]
            impl Pawn {
                #[$($path)*::rpc(server, reliable)]
                fn fire(&mut self, _cx: &mut Authority<Self>, tree: Tree<u8>) -> u8 {
                    self.mode = Mode::Firing(1.5);
                    tree.0
                }

                #[$($path)*::rpc(server, predicted)]
                fn walk(&mut self, _cx: &mut Cx<Self>) {
                    self.body.position[0] += 1.0;
                }

                #[$($path)*::on(enter(Mode::Firing(_)))]
                #[$($path)*::simulated]
                fn entered(&mut self, _cx: &mut Cx<Self>) {
                    self.events.push("entered");
                }

                fn changed(&mut self, _cx: &mut Cx<Self>, _old: Mode) {
                    self.events.push("changed");
                }

                fn is_short(&self, _cx: &mut Cx<Self>, name: &str) -> bool {
                    name.len() < 8
                }
            }

            let (mut sim, ann, pawn) = game::<Pawn>();
            let reply = sim.client_mut(ann).with(pawn, |pawn, cx| {
                pawn.walk(cx);
                pawn.fire(cx, Tree(7, Vec::new()))
            });
            sim.settle().unwrap();
            assert_eq!(reply.unwrap().poll(), Some(Ok(7)));
            assert_eq!(sim.server().get(pawn).unwrap().body.position, [1.0, 0.0]);
            let copy = sim.client(ann).get(pawn).unwrap();
            assert_eq!(copy.mode, Mode::Firing(1.5));
            assert!(copy.events.contains(&"entered") && copy.events.contains(&"changed"));
        }
    };
}

suite!(a_renamed_dependency, net);
suite!(a_re_export, ::netrole_renamed_tests::replication);

#[test]
fn a_macro_of_the_crate_that_re_exports() {
    netrole_renamed_tests::counter!(Counter);

    let (mut sim, ann, counter) = game::<Counter>();
    sim.client_mut(ann).with(counter, |counter, cx| counter.add(cx, 3)).unwrap();
    sim.settle().unwrap();
    assert_eq!(sim.client(ann).get(counter).unwrap().count, 3);
}

#[test]
fn a_mistake_brings_no_errors_about_the_path() {
    trybuild::TestCases::new().compile_fail("tests/misuse/*.rs");
}
