#pragma once

#include "actors/kernel/kernel_port.hpp"
#include "actors/runtime/actor.hpp"
#include "protocol/messages/to_backend.hpp"

// The five actors. Each is defined, with the function that sends to it, in its own file.
namespace holdfast {

using HostActor = Actor<ToHost>;
using SessionActor = Actor<ToSession>;
using KernelActor = Actor<ToKernel>;
using BackendActor = Actor<ToBackend>;
using PollerActor = Actor<ToPoller>;

HostActor spawn_host(caf::actor_system& system, EngineState& engine);
SessionActor spawn_session(caf::actor_system& system, EngineState& engine, SessionId id,
                           Target target, HostActor host, BackendActor backend);
KernelActor spawn_kernel(caf::actor_system& system, EngineState& engine, Failed failed,
                         KernelPlan plan, SessionActor session, BackendActor backend);
BackendActor spawn_backend(caf::actor_system& system, EngineState& engine, BackendAddress address);
PollerActor spawn_poller(caf::actor_system& system, EngineState& engine, Failed failed,
                         Authority authority, KernelActor kernel);

void tell(const HostActor& host, ToHost message);
void tell(const SessionActor& session, ToSession message);
void tell(const KernelActor& kernel, ToKernel message);
void tell(const BackendActor& backend, ToBackend message);
void tell(const PollerActor& poller, ToPoller message);

} // namespace holdfast
