//! Tokens from the service to a server's `login`.

use std::net::SocketAddr;
use std::time::{Duration, SystemTime};

use netrole::prelude::*;
use netrole::sim::{Link, Sim, SimError};
use netrole::{Admission, GameMode, Options};
use netrole_login::{Issuer, KeyError, Login, MAX_TOKEN_BYTES, TokenError, Verifier};

const MINUTE: Duration = Duration::from_secs(60);

fn at(seconds: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)
}

fn pair() -> (Issuer, Verifier) {
    let issuer = Issuer::generate().unwrap();
    let verifier = Verifier::new(&issuer.public_key(), "eu-1", at(1000)).unwrap();
    (issuer, verifier)
}

#[test]
fn a_token_passes_once_on_its_own_server_and_in_its_own_time() {
    let (issuer, mut verifier) = pair();
    let mut verdict = |server, issued, now| {
        let token = issuer.issue("ann", server, at(issued), MINUTE).unwrap();
        [(); 2].map(|()| verifier.verify(&token, at(now)).map(|login| login.account))
    };
    assert_eq!(verdict("eu-1", 1000, 1059), [Ok("ann".to_owned()), Err(TokenError::Used)]);
    assert_eq!(verdict("eu-1", 1089, 1059)[0], Ok("ann".to_owned()));
    assert_eq!(verdict("eu-1", 1090, 1059)[0], Err(TokenError::NotYetValid));
    assert_eq!(verdict("eu-2", 1000, 1001)[0], Err(TokenError::OtherServer));
    assert_eq!(verdict("eu-1", 1000, 1060)[0], Err(TokenError::Expired));
}

#[test]
fn neither_a_restart_nor_a_clock_that_is_put_back_lets_a_token_pass_again() {
    let (issuer, mut verifier) = pair();
    let token = issuer.issue("ann", "eu-1", at(1000), MINUTE).unwrap();
    verifier.verify(&token, at(1001)).unwrap();
    let mut restarted = Verifier::new(&issuer.public_key(), "eu-1", at(1002)).unwrap();
    assert_eq!(restarted.verify(&token, at(1003)), Err(TokenError::BeforeStart));
    for now in [5000, 1003] {
        assert_eq!(verifier.verify(&token, at(now)), Err(TokenError::Expired));
    }
    let fresh = issuer.issue("ann", "eu-1", at(1003), MINUTE).unwrap();
    assert!(verifier.verify(&fresh, at(1003)).is_ok());
}

#[test]
fn no_changed_or_cut_token_passes_and_none_uses_the_real_one_up() {
    let (issuer, mut verifier) = pair();
    let token = issuer.issue("ann", "eu-1", at(1000), MINUTE).unwrap();
    for place in 0..token.len() {
        let mut changed = token.clone().into_bytes();
        changed[place] = if changed[place] == b'A' { b'Q' } else { b'A' };
        assert!(verifier.verify(str::from_utf8(&changed).unwrap(), at(1000)).is_err(), "{place}");
        assert!(verifier.verify(&token[..place], at(1000)).is_err(), "{place}");
    }
    let huge = "a".repeat(MAX_TOKEN_BYTES + 1);
    assert_eq!(verifier.verify(&huge, at(1000)), Err(TokenError::TooLarge));
    assert!(verifier.verify(&format!("{token}\r\n"), at(1000)).is_ok());
}

#[test]
fn another_key_counts_once_it_has_been_added() {
    let ((_, mut verifier), other) = (pair(), Issuer::generate().unwrap());
    let token =
        Issuer::new(&other.private_key()).unwrap().issue("ann", "eu-1", at(1000), MINUTE).unwrap();
    assert_eq!(verifier.verify(&token, at(1000)), Err(TokenError::Forged));
    assert_eq!(verifier.add_key(&other.private_key()), Err(KeyError::NotAPublicKey));
    verifier.add_key(&other.public_key()).unwrap();
    assert!(verifier.verify(&token, at(1000)).is_ok());
}

#[test]
fn what_no_server_would_take_is_not_issued() {
    let (issuer, _) = pair();
    assert_eq!(issuer.issue("ann", "eu-1", at(0), 61 * MINUTE), Err(TokenError::LastsTooLong));
    assert_eq!(issuer.issue(&"a".repeat(7000), "eu-1", at(0), MINUTE), Err(TokenError::TooLarge));
}

/// The key and the signatures are OpenSSL's.
#[test]
fn the_tokens_of_another_implementation_are_judged_alike() {
    let key = "\u{feff}-----BEGIN PUBLIC KEY-----\r\nMCowBQYDK2VwAyEAS6VD4XymkJ9naByyCP4ATttzuYXeC7c57iY11pZKUUo=\r\n-----END PUBLIC KEY-----\r\n\r\n";
    let plain = "eyJhbGciOiAiRWREU0EiLCAidHlwIjogIkpXVCJ9.eyJzdWIiOiAiNyIsICJhdWQiOiBbImV1LTEiXSwgImlhdCI6IDEwMDAsICJleHAiOiAxMDYwLCAianRpIjogImEiLCAiaXNzIjogIngifQ.Nal7Q8KYmFrCnAA-rf3cp-xue-0-L_GHUBnesMEYBwenAZutMAVuqNZ3D1ImWf20MQkuYhY9CkuSR90sG6ziAQ";
    let for_two_servers = "eyJhbGciOiAiRWREU0EiLCAidHlwIjogIkpXVCJ9.eyJzdWIiOiAiNyIsICJhdWQiOiBbImV1LTEiLCAiZXUtMiJdLCAiaWF0IjogMTAwMCwgImV4cCI6IDEwNjAsICJqdGkiOiAiYSIsICJpc3MiOiAieCJ9.iGYFVATFvGasGzDUSivmXu04pICQi5oxNXcr39EM0C2zSyuBM9OLgxf8fxvjeYcGKvY1rtlW4saJoMoWDldVDQ";
    let for_hours = "eyJhbGciOiAiRWREU0EiLCAidHlwIjogIkpXVCJ9.eyJzdWIiOiAiNyIsICJhdWQiOiBbImV1LTEiXSwgImlhdCI6IDEwMDAsICJleHAiOiA5MDAwLCAianRpIjogImEiLCAiaXNzIjogIngifQ.Z6sX6tU1NIgD9kwOejwvF734Tmba_2IFNvoVBgpp4q7_pmARTP61XY5_BGuBXVOoWhi9kyFdoY2JUoReSQ--Dw";
    let unsigned = "eyJhbGciOiAibm9uZSIsICJ0eXAiOiAiSldUIn0.eyJzdWIiOiAiNyIsICJhdWQiOiBbImV1LTEiXSwgImlhdCI6IDEwMDAsICJleHAiOiAxMDYwLCAianRpIjogImEiLCAiaXNzIjogIngifQ.";
    let mut verifier = Verifier::new(key, "eu-1", at(1000)).unwrap();
    let verdicts = [unsigned, for_two_servers, for_hours, plain]
        .map(|token| verifier.verify(token, at(1001)).map(|login| login.account));
    let [malformed, too_long] = [TokenError::Malformed, TokenError::LastsTooLong].map(Err);
    assert_eq!(verdicts, [malformed.clone(), malformed, too_long, Ok("7".to_owned())]);
}

struct Door(Verifier, Vec<serde_json::Value>);

impl GameMode for Door {
    fn pre_login(
        &mut self,
        server: &mut Server,
        client: ClientId,
        options: &Options,
        _: Option<SocketAddr>,
    ) -> Admission {
        match self.0.verify(options.get("token").unwrap_or_default(), at(1001)) {
            Ok(login) => server.set_login_data(client, login).map(|()| Admission::Accept).unwrap(),
            Err(error) => Admission::Refuse(error.to_string()),
        }
    }

    fn login(&mut self, server: &mut Server, client: ClientId, _: &Options) -> Option<AnyId> {
        let login = server.take_login_data::<Login>(client)?;
        self.1.push(login.data);
        server.set_account(client, &login.account).ok()?.pop()
    }
}

#[test]
fn a_player_joins_with_a_token_and_whoever_repeats_it_is_told_why_not() {
    let (issuer, verifier) = pair();
    let mut server = Server::new(&Schema::new("test"), ServerConfig::default());
    server.set_game_mode(Door(verifier, Vec::new()), &Options::new());
    let mut sim = Sim::new(server, 1);
    let token = issuer.issue_with("ann", "eu-1", at(1000), MINUTE, "admin".into()).unwrap();
    let config = ClientConfig::default().options(Options::new().with("token", token));
    let ann = sim.connect_with(Link::new().loss(0.2), config.clone()).unwrap();
    assert_eq!(sim.server().account_of(ann), Some("ann"));
    assert_eq!(sim.server().game_mode::<Door>().unwrap().1, ["admin"]);
    let Err(SimError::NotAdmitted(reason)) = sim.connect_with(Link::new(), config) else {
        panic!()
    };
    assert_eq!(reason.message(), "the login token has been used; log in again");
}
