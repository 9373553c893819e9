#pragma once

constexpr int tile = 16;
