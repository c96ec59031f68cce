//! Who has a seat in a room, and who may take one.

use std::collections::VecDeque;
use std::ops::{Index, IndexMut};

use subtle::ConstantTimeEq;

use crate::{ClientId, Delivery, Listing, MAX_SEATS, Member, Output, Seats, Slot, User};

/// How many bans a room remembers. One more lifts the oldest.
const MAX_BANS: usize = 1024;

/// Who may join.
#[derive(Debug, Clone)]
pub struct JoinPolicy {
    /// The most players. Lowering it evicts nobody.
    pub capacity: u32,
    /// The password, or empty for none.
    pub password: String,
    /// Whether all newcomers are refused.
    pub locked: bool,
}

impl JoinPolicy {
    /// Says whether the password and the lock let a newcomer in.
    pub fn check(&self, password: &str) -> Result<(), JoinRefusal> {
        let matches = bool::from(self.password.as_bytes().ct_eq(password.as_bytes()));
        if !self.password.is_empty() && !matches {
            Err(JoinRefusal::Password)
        } else if self.locked {
            Err(JoinRefusal::Locked)
        } else {
            Ok(())
        }
    }
}

/// Why someone may not enter a room.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum JoinRefusal {
    /// The owner has banned them, for as long as the room lasts.
    #[error("you are banned from this room")]
    Banned,
    /// They may try again when someone has left.
    #[error("the room is full")]
    Full,
    /// They may try another password.
    #[error("the password is wrong")]
    Password,
    /// The owner may unlock it.
    #[error("the room is locked")]
    Locked,
}

/// One member's place in a room, with what the protocol keeps about them.
#[derive(Debug, Clone)]
pub struct Seat<T> {
    /// How deliveries address this seat.
    pub slot: Slot,
    /// Whose it is.
    pub user: User,
    /// A spectator does not count against the capacity.
    pub spectator: bool,
    /// The protocol's own data.
    pub data: T,
    client: Option<ClientId>,
}

impl<T> Seat<T> {
    /// The connection in this seat, or none while the seat is held for a user who has dropped.
    pub fn client(&self) -> Option<ClientId> {
        self.client
    }
}

/// Who is in a room, in order of arrival, and who may come in.
///
/// Index it by [`Slot`]. A slot that nobody holds is a bug in the caller, and panics.
#[derive(Debug, Clone)]
pub struct Roster<T> {
    /// Who may join.
    pub policy: JoinPolicy,
    seats: Vec<Seat<T>>,
    banned: VecDeque<String>,
    present: Seats,
}

impl<T> Roster<T> {
    /// An empty room.
    pub fn new(policy: JoinPolicy) -> Self {
        Self { policy, seats: Vec::new(), banned: VecDeque::new(), present: Seats::NONE }
    }

    /// Says whether a newcomer may have a seat.
    pub fn admit(&self, user: &User, password: &str, spectator: bool) -> Result<(), JoinRefusal> {
        let policy = &self.policy;
        let players = self.seats.iter().filter(|seat| !seat.spectator).count();
        // Slots are reserved for a full room of players, so spectators get only the rest.
        let spare = MAX_SEATS.saturating_sub(players.max(policy.capacity as usize));
        let full = match spectator {
            true => self.seats.len() - players >= spare,
            false => players >= policy.capacity as usize || self.seats.len() == MAX_SEATS,
        };
        if self.banned.contains(&user.id) {
            Err(JoinRefusal::Banned)
        } else if full {
            Err(JoinRefusal::Full)
        } else {
            policy.check(password)
        }
    }

    /// Gives a seat to someone whom [`Roster::admit`] has let in. It has no connection yet.
    pub fn add(&mut self, user: User, spectator: bool, data: T) -> Slot {
        let taken: Seats = self.seats.iter().map(|seat| seat.slot).collect();
        let free = (0..=u8::MAX).map(Slot).find(|slot| !taken.contains(*slot));
        let slot = free.expect("admission leaves a slot free");
        self.seats.push(Seat { slot, user, spectator, data, client: None });
        slot
    }

    /// Puts a connection in a seat, in place of any other.
    pub fn attach<E>(&mut self, slot: Slot, client: ClientId, out: &mut Output<E>) {
        self.detach(slot, out);
        self[slot].client = Some(client);
        self.present = self.present.with(slot);
        out.deliveries.push(Delivery::Attach(slot, client));
    }

    /// Takes the connection out of a seat, and holds the seat.
    pub fn detach<E>(&mut self, slot: Slot, out: &mut Output<E>) {
        if self[slot].client.take().is_some() {
            self.present = self.present.without(slot);
            out.deliveries.push(Delivery::Detach(slot));
        }
        out.relist = true;
    }

    /// Frees a seat.
    pub fn remove<E>(&mut self, slot: Slot, out: &mut Output<E>) -> Seat<T> {
        self.detach(slot, out);
        self.seats.remove(self.position(slot))
    }

    /// Frees every seat for which `gone` is true.
    pub fn remove_where<E>(&mut self, gone: impl Fn(&Seat<T>) -> bool, out: &mut Output<E>) {
        for slot in self.select(gone).iter() {
            self.remove(slot, out);
        }
    }

    /// Keeps this user from being admitted again. It does not free their seat.
    pub fn ban(&mut self, user_id: &str) {
        self.banned.retain(|banned| banned != user_id);
        if self.banned.len() == MAX_BANS {
            self.banned.pop_front();
        }
        self.banned.push_back(user_id.to_owned());
    }

    /// The ids of the banned users, oldest ban first.
    pub fn banned(&self) -> impl Iterator<Item = &str> {
        self.banned.iter().map(String::as_str)
    }

    /// The seats that have a connection.
    pub fn present(&self) -> Seats {
        self.present
    }

    /// The seats for which `wanted` is true.
    pub fn select(&self, wanted: impl Fn(&Seat<T>) -> bool) -> Seats {
        self.seats.iter().filter(|seat| wanted(seat)).map(|seat| seat.slot).collect()
    }

    /// The first seat for which `wanted` is true.
    pub fn find(&self, wanted: impl Fn(&Seat<T>) -> bool) -> Option<Slot> {
        self.seats.iter().find(|seat| wanted(seat)).map(|seat| seat.slot)
    }

    /// The seat of a connection.
    pub fn slot_of(&self, client: ClientId) -> Option<Slot> {
        self.find(|seat| seat.client == Some(client))
    }

    /// Every seat, in order of arrival.
    pub fn iter(&self) -> std::slice::Iter<'_, Seat<T>> {
        self.seats.iter()
    }

    /// Every seat, in order of arrival.
    pub fn iter_mut(&mut self) -> std::slice::IterMut<'_, Seat<T>> {
        self.seats.iter_mut()
    }

    /// Whether no seat is taken or held.
    pub fn is_empty(&self) -> bool {
        self.seats.is_empty()
    }

    /// A listing with the policy and the members filled in.
    pub fn listing(&self, owner: Option<Slot>) -> Listing {
        let member = |seat: &Seat<T>| Member {
            id: seat.user.id.clone(),
            name: seat.user.name.clone(),
            present: seat.client.is_some(),
            spectator: seat.spectator,
            is_owner: Some(seat.slot) == owner,
        };
        let owner = self.seats.iter().find(|seat| Some(seat.slot) == owner);
        Listing {
            owner: owner.map(|seat| seat.user.name.clone()).unwrap_or_default(),
            capacity: self.policy.capacity,
            protected: !self.policy.password.is_empty(),
            locked: self.policy.locked,
            members: self.seats.iter().map(member).collect(),
            ..Listing::default()
        }
    }

    fn position(&self, slot: Slot) -> usize {
        self.seats.iter().position(|seat| seat.slot == slot).expect("the slot is taken")
    }
}

impl<T> Index<Slot> for Roster<T> {
    type Output = Seat<T>;

    fn index(&self, slot: Slot) -> &Seat<T> {
        &self.seats[self.position(slot)]
    }
}

impl<T> IndexMut<Slot> for Roster<T> {
    fn index_mut(&mut self, slot: Slot) -> &mut Seat<T> {
        let position = self.position(slot);
        &mut self.seats[position]
    }
}
