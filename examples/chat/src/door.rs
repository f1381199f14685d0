//! Who gets in: the game mode.

use std::net::SocketAddr;

use netrole::prelude::*;
use netrole::{Admission, Cause, Disconnect, GameMode, Options};

use crate::rules::{Line, User, check_name, find_user};

const FIRST_ROOM: &str = "lobby";

#[derive(Default)]
pub struct Door {
    password: Option<String>,
}

fn user_of(server: &Server, client: ClientId) -> Option<Id<User>> {
    server.owned_by(client).next()
}

impl GameMode for Door {
    fn init_game(&mut self, _: &mut Server, options: &Options) {
        self.password = options.get("password").map(str::to_owned);
    }

    fn pre_login(
        &mut self,
        server: &mut Server,
        _: ClientId,
        options: &Options,
        _: Option<SocketAddr>,
    ) -> Admission {
        let name = options.get("name").unwrap_or_default();
        if self.password.is_some() && self.password.as_deref() != options.get("password") {
            Admission::Refuse("wrong or missing password".to_owned())
        } else if let Err(problem) = check_name(name) {
            Admission::Refuse(problem)
        } else if find_user(server.iter(), name).is_some() {
            Admission::Refuse(format!("the name {name} is taken"))
        } else {
            Admission::Accept
        }
    }

    fn login(&mut self, server: &mut Server, _: ClientId, options: &Options) -> Option<AnyId> {
        Some(server.spawn(User::new(options.get("name")?)).any())
    }

    fn post_login(&mut self, server: &mut Server, client: ClientId) {
        user_of(server, client)
            .map(|user| server.with(user, |user, cx| user.enter(cx, FIRST_ROOM.to_owned())));
    }

    fn logout(&mut self, server: &mut Server, client: ClientId, reason: &Disconnect) {
        let what = if reason.cause() == Cause::Kicked { "was kicked" } else { "left" };
        user_of(server, client).map(|user| {
            server
                .with(user, |user, cx| user.post(cx, Line::Notice(format!("{} {what}", user.name))))
        });
    }
}
