//! A kept room's bank: who sees it, and the order of saving and answering.
//!
//! The app queues what arrives while its game is closed and replays it later, which would bring
//! taken items back. So bank messages go only to members who are ready, and a member gets the whole
//! bank on becoming ready.
//!
//! A withdrawal is answered only once a save without its goods is stored, so a crash cannot undo
//! one.

use std::time::Instant;

use thinwire_rooms::{ClientId, Seats, Slot};

use super::{KeepRuns, NoitaRoom, Output};
use crate::bank::messages::{self, Transaction};
use crate::bank::{Added, Deposit, Item, Withdrawal};

/// The most withdrawals that wait for the store. Further ones fail.
const MAX_PENDING: usize = 1024;

/// A withdrawal whose goods are reserved.
#[derive(Debug)]
pub(super) struct PendingWithdrawal {
    taker: ClientId,
    withdrawal: Withdrawal,
    /// Whether the save that is being stored leaves its goods out.
    pub is_in_save: bool,
}

impl NoitaRoom {
    /// The members whose game is open. In a run, each of them has a copy of the bank.
    pub(super) fn playing(&self) -> Seats {
        self.roster.select(|seat| seat.client().is_some() && seat.data.ready.is_ready)
    }

    pub(super) fn send_bank(&self, to: Seats, out: &mut Output) {
        if self.is_kept() && !to.is_empty() {
            messages::whole_bank(&self.bank).into_iter().for_each(|it| out.send(to, it));
        }
    }

    pub(super) fn transact(
        &mut self,
        now: Instant,
        from: Slot,
        transaction: Transaction,
        keep: KeepRuns,
        out: &mut Output,
    ) {
        match transaction {
            _ if self.run.is_none() => self.refuse(from, transaction, out),
            // A deposit accepted now would be lost if the store stayed down until a restart.
            _ if self.saves.is_stalled(now) => {
                self.refuse(from, transaction, out);
                let notice = "The bank is closed while the server cannot save. \
                    What you put in is waiting for you at the mailbox.";
                self.notify(from.into(), notice.to_owned(), out);
            }
            Transaction::Deposit(Deposit::Gold(amount)) => self.deposit_gold(from, amount, out),
            Transaction::Deposit(Deposit::Items(items)) => {
                self.deposit_items(from, items, keep.max_bank_bytes, out)
            }
            Transaction::Withdrawal(withdrawal) => self.withdraw(from, withdrawal, out),
        }
    }

    fn deposit_gold(&mut self, from: Slot, amount: u32, out: &mut Output) {
        if !self.bank.add_gold(amount) {
            return self.return_deposit(from, Deposit::Gold(amount), out);
        }
        out.send(self.playing(), messages::gold_added(&self.roster[from].user.id, amount));
        self.saves.mark_changed();
    }

    fn deposit_items(&mut self, from: Slot, items: Vec<Item>, max_bytes: usize, out: &mut Output) {
        let (mut added, mut returned) = (Vec::new(), Vec::new());
        for item in items {
            match self.bank.add_item(&item, max_bytes) {
                Added::Yes => added.push(item),
                Added::NoRoom => returned.push(item),
                Added::Duplicate => out.ignored += 1,
            }
        }
        let playing = self.playing();
        for message in messages::items_added(&self.roster[from].user.id, &added) {
            out.send(playing, message);
            self.saves.mark_changed();
        }
        if !returned.is_empty() {
            self.return_deposit(from, Deposit::Items(returned), out);
        }
    }

    fn return_deposit(&mut self, from: Slot, deposit: Deposit, out: &mut Output) {
        self.refuse(from, Transaction::Deposit(deposit), out);
        let notice = "The bank is full. What did not fit is waiting for you at the mailbox.";
        self.notify(from.into(), notice.to_owned(), out);
    }

    fn refuse(&self, from: Slot, transaction: Transaction, out: &mut Output) {
        let refusal = transaction.refusal(&self.roster[from].user.id);
        refusal.into_iter().for_each(|message| out.send(from, message));
    }

    /// Reserves the goods, to be paid out after the next save. Only a member who is ready may
    /// withdraw: an app with no copy of the bank would drop the answer, and the item with it.
    fn withdraw(&mut self, from: Slot, withdrawal: Withdrawal, out: &mut Output) {
        let seat = &self.roster[from];
        let may_take = seat.data.ready.is_ready && self.withdrawals.len() < MAX_PENDING;
        match seat.client() {
            Some(taker) if may_take && self.bank.reserve(&withdrawal) => {
                self.withdrawals.push(PendingWithdrawal { taker, withdrawal, is_in_save: false });
                self.saves.mark_changed();
            }
            _ => self.refuse(from, Transaction::Withdrawal(withdrawal), out),
        }
    }

    /// Answers the withdrawals that are now stored. The goods of a taker who has gone stay in the
    /// bank.
    pub(super) fn complete_withdrawals(&mut self, out: &mut Output) {
        let playing = self.playing();
        let stored = self.withdrawals.extract_if(.., |pending| pending.is_in_save);
        for PendingWithdrawal { taker, withdrawal, .. } in stored {
            if let Some(slot) = self.roster.slot_of(taker).filter(|slot| playing.contains(*slot)) {
                self.bank.pay_out(&withdrawal);
                out.send(playing, messages::answer(&self.roster[slot].user.id, &withdrawal, true));
            } else {
                self.bank.release(&withdrawal);
                self.saves.mark_changed();
            }
        }
    }

    /// Fails the withdrawals that have no answer yet.
    pub(super) fn cancel_withdrawals(&mut self, out: &mut Output) {
        for PendingWithdrawal { taker, withdrawal, .. } in std::mem::take(&mut self.withdrawals) {
            self.bank.release(&withdrawal);
            self.saves.mark_changed();
            if let Some(slot) = self.roster.slot_of(taker) {
                self.refuse(slot, Transaction::Withdrawal(withdrawal), out);
            }
        }
    }
}
