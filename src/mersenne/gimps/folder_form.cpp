#include "mersenne/gimps/folder_form.hpp"

#include <fmt/format.h>

#include <optional>
#include <string>

#include "mersenne/gimps/autoprimenet.hpp"
#include "mersenne/gimps/checkpoints.hpp"
#include "mersenne/gimps/folder.hpp"
#include "mersenne/search/wording.hpp"

namespace tercet::mersenne {
namespace {

// In results.txt "no factor for M67" or "found 1 factor for M67", and the same in mfaktc's log and ours.
bool reports_on(const std::filesystem::path& file, Form form) {
  const std::string text = end_of_file(file);
  const std::string words = fmt::format(" for {}", letter_of(form));
  for (std::size_t found = text.find(words); found != std::string::npos; found = text.find(words, found + 1)) {
    const char next = text[found + words.size()];
    if (next >= '0' && next <= '9') return true;
  }
  return form == Form::wagstaff && text.find("Wagstaff mode") != std::string::npos;
}

std::optional<std::filesystem::path> sign_of(const std::filesystem::path& folder, const Settings& settings, Form form) {
  for (const std::string& name : list_checkpoints(folder)) {
    if (name.starts_with(letter_of(form))) return folder / name;
  }
  for (const std::string& name : {settings.legacy_results_file, settings.log_file}) {
    if (reports_on(folder / name, form)) return folder / name;
  }
  // Tercet makes this file before it does any Wagstaff work.
  const std::filesystem::path wagstaff_results = folder / kWagstaffResultsFileName;
  if (form == Form::wagstaff)
    return std::filesystem::exists(wagstaff_results) ? std::optional(wagstaff_results) : std::nullopt;
  if (size_of_file(folder / settings.results_file) > 0) return folder / settings.results_file;
  if (std::filesystem::exists(folder / kJournalFileName) && !std::filesystem::exists(wagstaff_results))
    return folder / kJournalFileName;
  return find_autoprimenet(folder);
}

}  // namespace

void check_folder_form(const std::filesystem::path& folder, const Settings& settings, Form form) {
  const bool is_wagstaff = form == Form::wagstaff;
  const auto sign = sign_of(folder, settings, is_wagstaff ? Form::mersenne : Form::wagstaff);
  if (!sign) return;
  throw InputError(fmt::format(
      "{} shows that this folder is for {} numbers: run it with --form {}, or keep each form in a folder of its own",
      sign->lexically_normal().string(), is_wagstaff ? "Mersenne" : "Wagstaff", is_wagstaff ? "mersenne" : "wagstaff"));
}

}  // namespace tercet::mersenne
