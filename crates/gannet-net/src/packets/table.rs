//! The open flows, in bounded memory.

use std::hash::BuildHasher;
use std::net::IpAddr;

use hashbrown::HashTable;

use super::connection::Connection;
use super::ip::Packet;
use crate::{Ends, Flow, Time};

/// Connections lie side by side in the order in which they began, so that recent ones share the
/// cache and no output depends on the hash, which is seeded at random against crafted collisions.
pub(super) struct Table {
    connections: Vec<Connection>,
    /// Each connection's place and hash.
    index: HashTable<(u32, u32)>,
    hasher: foldhash::fast::RandomState,
    /// The place of the last packet's connection, which is often the next one's too.
    recent: usize,
}

fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

fn joins(connection: &Connection, ends: &Ends) -> bool {
    connection.ends == *ends || connection.ends == ends.reversed()
}

impl Table {
    pub fn new() -> Self {
        Self { connections: Vec::new(), index: HashTable::new(), hasher: Default::default(), recent: 0 }
    }

    pub fn len(&self) -> usize {
        self.connections.len()
    }

    /// The same for both directions.
    #[inline]
    fn hash(&self, ends: &Ends) -> u32 {
        let of_end = |address: IpAddr, port: u16| match address {
            IpAddr::V4(address) => self.hasher.hash_one((address.to_bits(), port, ends.protocol)),
            IpAddr::V6(address) => self.hasher.hash_one((address.to_bits(), port, ends.protocol)),
        };
        (of_end(ends.src, ends.src_port).wrapping_add(of_end(ends.dst, ends.dst_port)) >> 16) as u32
    }

    #[inline]
    fn find(&self, ends: &Ends, hash: u32) -> Option<usize> {
        let is_it =
            |&(place, own): &(u32, u32)| own == hash && joins(&self.connections[place as usize], ends);
        self.index.find(widened(hash), is_it).map(|&(place, _)| place as usize)
    }

    pub fn has(&self, ends: &Ends) -> bool {
        self.find(ends, self.hash(ends)).is_some()
    }

    /// The connection of `packet`. An earlier one between the same ends goes to `ended`.
    #[inline]
    pub fn connection(&mut self, time: Time, packet: &Packet, ended: &mut Vec<Flow>) -> &mut Connection {
        if !self.connections.get(self.recent).is_some_and(|recent| joins(recent, &packet.ends)) {
            let hash = self.hash(&packet.ends);
            self.recent = self.find(&packet.ends, hash).unwrap_or_else(|| {
                self.index.insert_unique(widened(hash), (self.connections.len() as u32, hash), |entry| {
                    widened(entry.1)
                });
                self.connections.push(Connection::new(time, packet));
                self.connections.len() - 1
            });
        }
        let connection = &mut self.connections[self.recent];
        if time > connection.deadline() || connection.is_replaced_by(packet) {
            ended.push(std::mem::replace(connection, Connection::new(time, packet)).flow());
        }
        connection
    }

    /// Ends the connections that `is_over` picks.
    pub fn end(&mut self, mut is_over: impl FnMut(&Connection) -> bool, mut ended: impl FnMut(Flow)) {
        const GONE: u32 = u32::MAX;
        let (mut places, mut kept) = (Vec::with_capacity(self.len()), 0);
        self.connections.retain_mut(|connection| {
            let stays = !is_over(connection);
            places.push(if stays { kept } else { GONE });
            kept += u32::from(stays);
            if !stays {
                ended(connection.flow());
            }
            stays
        });
        self.index.retain(|(place, _)| {
            *place = places[*place as usize];
            *place != GONE
        });
    }

    /// Picks half of the connections: those without a reply first, and among equals the longest idle.
    pub fn least_needed(&self) -> impl FnMut(&Connection) -> bool + use<> {
        let worth =
            |connection: &Connection| (connection.sides.iter().all(|side| side.packets > 0), connection.last);
        let mut worths: Vec<_> = self.connections.iter().map(worth).collect();
        let half = self.len() / 2;
        let (below, &mut middle, _) = worths.select_nth_unstable(half);
        let mut ties = below.iter().filter(|&&worth| worth == middle).count();
        move |connection| {
            let is_tie = worth(connection) == middle && ties > 0;
            ties -= usize::from(is_tie);
            is_tie || worth(connection) < middle
        }
    }

    pub fn open_flows(&mut self) -> Vec<Flow> {
        self.connections.iter_mut().map(Connection::flow).collect()
    }
}
