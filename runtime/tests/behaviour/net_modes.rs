//! One game runs unchanged in every net mode.

use netrole::NetMode;
use netrole::memory::Hub;
use netrole::prelude::*;

use crate::common::*;

#[derive(Actor, Default)]
struct Echo {
    #[replicate(notify = on_value)]
    value: u8,
}

#[methods]
impl Echo {
    fn on_value(&mut self, cx: &mut Cx<Self>, old: u8) {
        note(cx, format!("{old} to {} as {:?} on a {:?}", self.value, cx.role(), cx.net_mode()));
        self.bounce(cx, self.value);
    }

    #[rpc(server, reliable)]
    fn bounce(&mut self, cx: &mut Authority<Self>, seen: u8) {
        self.value = (seen + 1).min(3);
        self.confirm(cx, seen);
    }

    #[rpc(client, reliable)]
    fn confirm(&mut self, cx: &mut Cx<Self>, seen: u8) {
        note(cx, format!("confirmed {seen}"));
    }
}

fn play(has_listener: bool, is_local: bool) -> (NetMode, Vec<String>) {
    let (schema, hub) = (Schema::new("test").with::<Echo>(), Hub::new());
    let mut server = Server::new(&schema, ServerConfig::default());
    if has_listener {
        server.listen(hub.listener());
    }
    let config = ClientConfig::default();
    let mut client = if is_local {
        server.connect_local(config)
    } else {
        Client::new(&schema, config, hub.dial())
    };
    for frame in 0..30 {
        if frame == 5 {
            let echo = server.spawn(Echo { value: 1 });
            server.set_owner(echo, client.id().unwrap()).unwrap();
        }
        server.update(ms(34));
        client.update(ms(34));
    }
    (server.net_mode(), take_log(&mut client))
}

#[test]
fn a_hosts_own_player_sees_what_a_remote_one_does() {
    let (mode, remote) = play(true, false);
    assert_eq!(mode, NetMode::DedicatedServer);
    let change = |old: u8| format!("{old} to {} as AutonomousProxy on a Client", old + 1);
    assert_eq!(
        remote,
        [&change(0), &change(1), "confirmed 1", &change(2), "confirmed 2", "confirmed 3"]
    );
    assert_eq!(play(true, true), (NetMode::ListenServer, remote.clone()));
    assert_eq!(play(false, true), (NetMode::Standalone, remote));
}
