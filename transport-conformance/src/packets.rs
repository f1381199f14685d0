//! Tests of the driver's traits by themselves.

use netrole::transport::{Connection, MIN_PACKET_SIZE};
use netrole::{Bytes, Cause, Disconnect};

use crate::wait::{require, until};
use crate::{Outcome, Site, Test};

pub(crate) const TESTS: [Test; 6] = [
    ("packets of every size arrive unchanged", every_size),
    ("connections are kept apart", kept_apart),
    ("a reason reaches the client behind a backlog", |site| reason(site, 0)),
    ("a reason reaches the server behind a backlog", |site| reason(site, 1)),
    ("dropping a connection ends it", dropping),
    ("a stream, if there is one, is reliable", stream),
];

/// The server's and the client's end.
type Pair = [Box<dyn Connection>; 2];

fn next(connection: &mut dyn Connection) -> Outcome<Option<Bytes>> {
    connection.receive().map_err(|reason| format!("the connection ended: {reason}"))
}

/// Sends until it arrives. Shorter packets are taken for repeats of earlier ones.
fn carry(from: &mut dyn Connection, to: &mut dyn Connection, packet: &[u8]) -> Outcome {
    until(&format!("a packet of {} bytes", packet.len()), |_| {
        while next(from)?.is_some() {}
        from.send(packet);
        from.flush();
        while let Some(arrived) = next(to)? {
            let is_sent = arrived.len() <= packet.len()
                && arrived.iter().all(|byte| *byte == arrived.len() as u8);
            require(
                is_sent,
                format!("a packet of {} bytes arrived that was never sent", arrived.len()),
            )?;
            if arrived == packet {
                return Ok(Some(()));
            }
        }
        Ok(None)
    })
}

fn packet(size: usize) -> Vec<u8> {
    vec![size as u8; size]
}

fn connect(site: &mut Site) -> Outcome<Pair> {
    let mut client = (site.dial)();
    let mut server = until("the listener to have the connection", |_| {
        client.send(&packet(1));
        client.flush();
        next(&mut client).map(|_| site.listener.accept())
    })?;
    carry(&mut server, &mut client, &packet(1))?;
    Ok([server, client])
}

fn every_size(mut site: Site) -> Outcome {
    let [mut server, mut client] = connect(&mut site)?;
    let largest = server.max_packet_size().min(client.max_packet_size()).min(2048);
    require(largest >= MIN_PACKET_SIZE, format!("`max_packet_size` is under {MIN_PACKET_SIZE}"))?;
    for size in (1..largest).step_by(97).chain([largest]) {
        carry(&mut server, &mut client, &packet(size))?;
        carry(&mut client, &mut server, &packet(size))?;
    }
    Ok(())
}

fn kept_apart(mut site: Site) -> Outcome {
    let mut pairs = (0..4).map(|_| connect(&mut site)).collect::<Outcome<Vec<_>>>()?;
    // From the largest down, so that a stray packet is one that was never sent.
    for (index, [server, client]) in pairs.iter_mut().enumerate() {
        carry(server, client, &packet(100 - index))?;
        carry(client, server, &packet(100 - index))?;
    }
    require(site.listener.accept().is_none(), "a connection was accepted twice")
}

fn ending(connection: &mut dyn Connection) -> Outcome<Disconnect> {
    let mut drain = || loop {
        match connection.receive() {
            Ok(Some(_)) => {}
            other => break other.err(),
        }
    };
    let reason = until("the connection to end", |_| Ok(drain()))?;
    require(drain().as_ref() == Some(&reason), "the reason is not given again")?;
    Ok(reason)
}

fn reason(mut site: Site, closing_side: usize) -> Outcome {
    let mut pair = connect(&mut site)?;
    pair.rotate_left(closing_side);
    let [mut closing, mut other] = pair;
    let (reason, full) =
        (Disconnect::new(Cause::Kicked, "é".repeat(500)), packet(closing.max_packet_size()));
    (0..3000).for_each(|_| closing.send(&full));
    if closing_side == 0 && closing.has_stream() {
        (0..256).for_each(|_| closing.send_on_stream(vec![0; 16 << 10].into()));
    }
    closing.flush();
    closing.close(&reason);
    closing.close(&Disconnect::new(Cause::Left, "a second reason"));
    closing.send(&full);
    drop(closing);
    let heard = ending(&mut other)?;
    require(heard == reason, format!("the peer read another reason: {heard}"))
}

fn dropping(mut site: Site) -> Outcome {
    let [mut server, client] = connect(&mut site)?;
    drop(client);
    ending(&mut server)?;
    let [server, mut client] = connect(&mut site)?;
    drop(server);
    ending(&mut client).map(drop)
}

fn stream(mut site: Site) -> Outcome {
    let [mut server, mut client] = connect(&mut site)?;
    if !server.has_stream() {
        return Ok(());
    }
    let (sent, mut arrived): (Vec<u8>, Vec<u8>) =
        ((0..1_000_000u32).map(|index| (index % 251) as u8).collect(), Vec::new());
    sent.chunks(10_007).for_each(|piece| server.send_on_stream(Bytes::copy_from_slice(piece)));
    server.flush();
    until("the stream's bytes", |_| {
        next(&mut server).and(next(&mut client))?;
        arrived.extend(std::iter::from_fn(|| client.receive_from_stream()).flatten());
        Ok((arrived.len() >= sent.len()).then_some(()))
    })?;
    require(arrived == sent, "other bytes arrived than were sent")
}
