#pragma once

#include "protocol/base/serial.hpp"

// Ids, and the messages that several kinds of actor receive.
namespace holdfast {

using SessionId = Serial<struct SessionTag>;
using KernelId = Serial<struct KernelTag>;
using CommandId = Serial<struct CommandTag>;
using CloseId = Serial<struct CloseTag>;
using SlotTicket = Serial<struct SlotTag>;
using StoreJobId = Serial<struct StoreJobTag>;

/// Sent by an actor's own alarm. It may come early, so a machine must check the time itself.
struct Tick {};

/// Sent by the world to the actor that started the store job.
struct StoreJobDone {
  StoreJobId job;
};

/// Tells a session or a kernel actor to disconnect and stop, leaving the far side running.
struct Leave {};

} // namespace holdfast
