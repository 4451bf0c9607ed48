//! The system calls behind a packet socket.
#![allow(unsafe_code)]

use std::io::{Error, Result};
use std::os::fd::AsRawFd;
use std::time::Duration;
use std::{mem, ptr};

use libc::{c_int, sockaddr_ll};
use socket2::{Domain, Socket, Type};

use crate::{SECOND, Time};

/// The longest wait for a packet.
pub const PATIENCE: Duration = Duration::from_millis(200);
/// The bytes that the kernel may queue.
const QUEUE: c_int = 64 << 20;
/// The packets taken by one call.
const SLOTS: usize = 64;
/// The length of a Linux cooked header, of which only the closing EtherType is filled in.
const COOKED: usize = 16;
const SLOT: usize = COOKED + (16 << 10);

fn checked(result: c_int) -> Result<c_int> {
    if result < 0 { Err(Error::last_os_error()) } else { Ok(result) }
}

fn set<T>(socket: &Socket, level: c_int, option: c_int, value: &T) -> Result<c_int> {
    // SAFETY: the kernel reads only the given length, which is that of `value`.
    checked(unsafe {
        libc::setsockopt(socket.as_raw_fd(), level, option, ptr::from_ref(value).cast(), size_of::<T>() as _)
    })
}

fn address(index: c_int) -> sockaddr_ll {
    sockaddr_ll {
        sll_family: libc::AF_PACKET as _,
        sll_protocol: (libc::ETH_P_ALL as u16).to_be(),
        sll_ifindex: index,
        sll_hatype: 0,
        sll_pkttype: 0,
        sll_halen: 0,
        sll_addr: [0; 8],
    }
}

/// A socket that gets the packets of every link without their link headers.
pub fn open(name: &str) -> Result<Socket> {
    let text = std::ffi::CString::new(name)?;
    // SAFETY: `text` ends in a zero and outlives the call.
    let index = unsafe { libc::if_nametoindex(text.as_ptr()) } as c_int;
    if index == 0 && name != "any" {
        return Err(Error::from_raw_os_error(libc::ENODEV));
    }
    // Without a protocol, it gets nothing until it is bound.
    let socket = Socket::new(Domain::PACKET, Type::DGRAM, None)?;
    socket.set_read_timeout(Some(PATIENCE))?;
    set(&socket, libc::SOL_SOCKET, libc::SO_TIMESTAMP, &1)?;
    if set(&socket, libc::SOL_SOCKET, libc::SO_RCVBUFFORCE, &QUEUE).is_err() {
        socket.set_recv_buffer_size(QUEUE as usize)?;
    }
    if index != 0 {
        let mode = libc::packet_mreq {
            mr_ifindex: index,
            mr_type: libc::PACKET_MR_PROMISC as _,
            mr_alen: 0,
            mr_address: [0; 8],
        };
        set(&socket, libc::SOL_PACKET, libc::PACKET_ADD_MEMBERSHIP, &mode)?;
    }
    let address = address(index);
    // SAFETY: the pointer and the length describe `address`.
    checked(unsafe {
        libc::bind(socket.as_raw_fd(), ptr::from_ref(&address).cast(), size_of_val(&address) as _)
    })?;
    Ok(socket)
}

/// The packets dropped since the last call.
pub fn drops(socket: &Socket) -> Result<u32> {
    let mut counts = libc::tpacket_stats { tp_packets: 0, tp_drops: 0 };
    let (place, mut length) = (ptr::from_mut(&mut counts).cast(), size_of::<libc::tpacket_stats>() as _);
    // SAFETY: the kernel writes at most `length` bytes, which is the size of `counts`.
    checked(unsafe {
        libc::getsockopt(socket.as_raw_fd(), libc::SOL_PACKET, libc::PACKET_STATISTICS, place, &mut length)
    })?;
    Ok(counts.tp_drops)
}

/// The one control message that the socket is set to give.
#[repr(C)]
struct Stamp(libc::cmsghdr, libc::timeval);

/// Room for the packets of one call.
pub struct Inbox {
    bytes: Vec<u8>,
    /// The slot, time and whole length of each packet.
    received: Vec<(usize, Option<Time>, usize)>,
}

impl Inbox {
    pub fn new() -> Self {
        Self { bytes: vec![0; SLOTS * SLOT], received: Vec::new() }
    }

    /// Waits for a packet, and takes those that are queued behind it too.
    pub fn receive(&mut self, socket: &Socket) -> Result<()> {
        self.received.clear();
        // SAFETY: these are plain C structures, for which zero bytes are valid.
        let (mut messages, mut parts): ([libc::mmsghdr; SLOTS], [(libc::iovec, sockaddr_ll, Stamp); SLOTS]) =
            unsafe { mem::zeroed() };
        for ((message, (room, sender, stamp)), slot) in
            messages.iter_mut().zip(&mut parts).zip(self.bytes.chunks_mut(SLOT))
        {
            *room = libc::iovec { iov_base: slot[COOKED..].as_mut_ptr().cast(), iov_len: SLOT - COOKED };
            let header = &mut message.msg_hdr;
            (header.msg_iov, header.msg_iovlen) = (room, 1);
            (header.msg_name, header.msg_namelen) =
                (ptr::from_mut(sender).cast(), size_of::<sockaddr_ll>() as _);
            (header.msg_control, header.msg_controllen) =
                (ptr::from_mut(stamp).cast(), size_of::<Stamp>() as _);
        }
        let flags = (libc::MSG_WAITFORONE | libc::MSG_TRUNC) as _;
        // SAFETY: every message points at room of the length that it states, which outlives the call.
        let count = checked(unsafe {
            libc::recvmmsg(socket.as_raw_fd(), messages.as_mut_ptr(), SLOTS as _, flags, ptr::null_mut())
        })?;
        for (slot, (message, (_, sender, Stamp(header, time)))) in
            messages.iter().zip(&parts).enumerate().take(count as usize)
        {
            // The loopback shows each packet twice: going out, and coming in.
            if sender.sll_hatype != libc::ARPHRD_LOOPBACK || sender.sll_pkttype != libc::PACKET_OUTGOING {
                self.bytes[slot * SLOT..][COOKED - 2..COOKED]
                    .copy_from_slice(&sender.sll_protocol.to_ne_bytes());
                let time = (header.cmsg_type == libc::SCM_TIMESTAMP)
                    .then(|| time.tv_sec as Time * SECOND + time.tv_usec as Time);
                self.received.push((slot, time, COOKED + message.msg_len as usize));
            }
        }
        Ok(())
    }

    /// Each packet's time, its bytes as a Linux cooked frame, and how many more it had.
    pub fn frames(&self) -> impl Iterator<Item = (Option<Time>, &[u8], usize)> {
        self.received.iter().map(|&(slot, time, length)| {
            (time, &self.bytes[slot * SLOT..][..length.min(SLOT)], length.saturating_sub(SLOT))
        })
    }
}
