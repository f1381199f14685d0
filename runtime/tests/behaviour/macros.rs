//! The macros on awkward input. The compile errors are in `ui-tests`.
#![deny(warnings)]

use crate::common::*;

/// No prelude of ours is in scope here, and the standard one is shadowed.
#[allow(dead_code)]
mod hostile {
    pub struct Option;
    pub struct Result;
    pub struct Some;
    pub struct None;
    pub struct Ok;
    pub struct Box;

    const STEP: f32 = 0.5;

    #[derive(netrole::Wire, Default)]
    struct Private(#[wire(quantize(step = STEP))] f32);

    #[derive(netrole::Wire, Default)]
    pub struct Public<T, const N: usize = 2>
    where
        T: Default,
    {
        private: Private,
        #[wire(max_len = N)]
        pub items: Vec<T>,
    }

    #[derive(netrole::Wire)]
    pub enum Target<A> {
        Repr,
        Actor(netrole::Id<A>),
    }

    macro_rules! actor {
        ($name:ident { $($field:ident: $ty:ty),* } $condition:expr, $context:ty, $this:ident, $body:block) => {
            #[derive(netrole::Actor, Default)]
            pub struct $name {
                $(#[replicate(if = $condition, notify = r#loop)] pub $field: $ty,)*
                #[cfg(any())]
                #[replicate]
                missing: NoSuchType,
                #[replicate(quantize(step = Self::STEP))]
                pub r#type: f32,
                #[replicate]
                pub bag: Public<u8>,
                #[replicate]
                target: std::option::Option<Target<Self>>,
                pub calls: u8,
            }

            #[netrole::methods]
            impl $name {
                const STEP: f64 = 2.0;

                #[cfg(any())]
                #[rpc(server, reliable)]
                fn missing(&mut self, cx: $context, _: NoSuchType) {}

                #[cfg(any())]
                #[on(tick)]
                fn never(&mut self, cx: $context) {}

                /// Has patterns for parameters.
                #[netrole::rpc(multicast, reliable)]
                pub fn add(&mut $this, _: $context, (a, b): (u8, u8), mut call: u8) {
                    call += a + b;
                    $this.calls += call;
                }

                fn r#loop(&mut $this, _: $context, _: u8) $body
            }
        };
    }

    actor!(Written { net: u8, field: u8 } !net.owner, &mut netrole::Cx<Self>, self, { self.calls += 10; });
}

#[test]
fn they_work_on_what_macro_rules_wrote_and_respect_cfg() {
    let (mut sim, [ann]) = game::<hostile::Written, 1>();
    let id = sim.server_mut().spawn(hostile::Written::default());
    let actor = edit(&mut sim, id);
    (actor.net, actor.field, actor.r#type, actor.bag.items) = (1, 2, 3.2, vec![4]);
    sim.server_mut().with(id, |actor, cx| actor.add(cx, (1, 2), 3)).unwrap();
    sim.settle().unwrap();
    let copy = copy(&sim, ann, id);
    assert_eq!(
        (copy.net, copy.field, copy.r#type, copy.bag.items[0], copy.calls),
        (1, 2, 4.0, 4, 26)
    );
}

mod apart {
    use netrole::prelude::*;

    #[derive(Actor, Default)]
    pub struct Body {
        #[replicate(notify = on_health)]
        pub health: u8,
        pub flinches: u8,
    }

    #[methods]
    impl Body {
        fn on_health(&mut self, _cx: &mut Cx<Self>, _: u8) {
            self.flinches += 1;
        }
    }

    #[derive(Actor, Default)]
    pub struct Tuple(
        #[replicate] pub u8,
        #[replicate(flatten)] pub Body,
        #[replicate(notify = on_last)] pub u8,
        pub u8,
    );

    mod elsewhere {
        use netrole::prelude::*;

        #[methods]
        impl super::Tuple {
            pub(super) fn on_last(&mut self, _cx: &mut Cx<Self>, _: u8) {
                self.3 += 1;
            }

            #[simulated]
            #[on(begin_play)]
            fn begin(&mut self, _cx: &mut Cx<Self>) {
                self.3 += 10;
            }
        }
    }
}

#[test]
fn methods_may_be_anywhere_and_a_flattened_struct_keeps_its_notifies() {
    let (mut sim, [ann]) = game::<apart::Tuple, 1>();
    let id = sim.server_mut().spawn(apart::Tuple(1, apart::Body { health: 2, flinches: 0 }, 3, 0));
    sim.settle().unwrap();
    let apart::Tuple(first, body, last, calls) = copy(&sim, ann, id);
    assert_eq!((*first, body.health, body.flinches, *last, *calls), (1, 2, 1, 3, 11));
}
