// The whole public interface of arpal's core.
#pragma once

#include "arpal/fit.hpp"
#include "arpal/gram_fits.hpp"
#include "arpal/incremental_svm.hpp"
#include "arpal/kernel.hpp"
#include "arpal/model.hpp"
#include "arpal/neighbours.hpp"
#include "arpal/pca.hpp"
#include "arpal/products.hpp"
#include "arpal/profile.hpp"
#include "arpal/rows.hpp"
#include "arpal/runtime.hpp"
#include "arpal/scanner.hpp"
#include "arpal/similarity.hpp"
#include "arpal/top_q.hpp"
