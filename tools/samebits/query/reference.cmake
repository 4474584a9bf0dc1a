# `samebits table --markdown` prints all of docs/ops.md, so the tool holds the page's prose: the text
# up to the end of the comment that starts the generated part.
set(reference_page ${PROJECT_SOURCE_DIR}/docs/ops.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${reference_page})
file(READ ${reference_page} reference_text)
if(NOT reference_text MATCHES "^(.*\n<!-- The rest is generated[^\n]*\n)")
  message(FATAL_ERROR "${reference_page} lacks the line '<!-- The rest is generated ... -->'")
endif()
string(HEX "${CMAKE_MATCH_1}" reference_prose)
string(REGEX REPLACE ".." "0x\\0,\n" reference_prose ${reference_prose})
file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/generated/reference_prose.inc
     CONTENT "${reference_prose}")
target_include_directories(samebits_tool PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
